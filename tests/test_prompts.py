import pytest

from wordctc.model.folder import DEFAULT_MODEL, ModelFolder
from wordctc.server.prompts import hotwords_in, terms_in


@pytest.fixture(scope="module")
def lexicon():
    return ModelFolder(DEFAULT_MODEL).lexicon()


@pytest.mark.parametrize(
    ("prompt", "terms"),
    [
        ("Traefik, New Relic, atrial flutter, and C#.", "Traefik|New Relic|atrial flutter|C#"),
        ("Traefik, Kubernetes", "Traefik|Kubernetes"),
        ("- apixaban\r\n- Dr. Okafor\r\n- Node.js\r\n", "apixaban|Dr. Okafor|Node.js"),
        ("Glossary: Siobhan; 1,000 Oaks; (GPT-4)", "Siobhan|1,000 Oaks|GPT-4"),
        ("Nguyen = win :2\nWill :3", "Nguyen = win :2|Will :3"),
        (
            "The caller is Aoife Brennan. I think that she takes tirzepatide for her weight.",
            "Aoife Brennan|tirzepatide",
        ),
        ("Grafana is what we talk about with NASA on the iPhone", "Grafana|NASA|iPhone"),
        ("apixaban tirzepatide semaglutide warfarin heparin", None),
        ("Hello everyone, and welcome back. Thank you, I'm glad that you came!", ""),
        ("PLEASE WRITE DOWN ALL THAT IS SAID IN THE CALL", ""),
        ('{"language": "en", "hotWords": ["Traefik", "New Relic"]}', "Traefik|New Relic"),
        ('[{"phrase": "Nguy\\u1ec5n", "sounds_like": ["nwin"], "boost": 2}]', "Nguyễn"),
        ('{"Traefik": 2.5, "apixaban": 1}', "Traefik|apixaban"),
        ("{'glossary_terms': ['Traefik', 'apixaban'", "Traefik|apixaban"),
        ("trafic -> Traefik, ▁a x u m", "Traefik = trafic|axum"),
        ("= :: ,,, \0 " + "x" * 300, ""),
    ],
)
def test_a_prompt_gives_its_terms_and_not_its_prose(lexicon, prompt, terms):
    expected = prompt.split() if terms is None else list(filter(None, terms.split("|")))
    assert [entry.line().strip('"') for entry in terms_in(prompt, lexicon)] == expected


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("Traefik,New Relic", "Traefik|New Relic"),
        ("New Relic", "New Relic"),
        ("apixaban:20,New Relic:5.5", "apixaban|New Relic"),
        ("B12:20 C#:3 Traefik: 20", "B12|C#|Traefik"),
        ("John 3:16, re:Invent", "John 3:16|re:Invent"),
        ("gRPC K8s apixaban", "gRPC K8s apixaban|gRPC|K8s|apixaban"),
    ],
)
def test_hotwords_may_be_parted_by_spaces_alone(lexicon, text, terms):
    assert [entry.text for entry in hotwords_in(text, lexicon)] == terms.split("|")
