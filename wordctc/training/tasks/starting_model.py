"""The model that a run starts from: a new one, or a saved one to adapt."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import torch

from wordctc.embeddings.isolated import ISOLATED
from wordctc.encoders.config import EncoderConfig
from wordctc.encoders.head_input import head_input_dim
from wordctc.encoders.subword_layer import Layered
from wordctc.errors import InputError, UsageError
from wordctc.files import numbered_lines
from wordctc.model.folder import DEFAULT_MODEL, LEXICON, HeadConfig, ModelFolder
from wordctc.model.word_ctc import WordCTC
from wordctc.nn.rows import SPELLING_KEYS, Rows
from wordctc.recognition.recognizer import Recognizer
from wordctc.settings import Count, OneOrMore, Share, require
from wordctc.text.spelling import ENGLISH_LETTERS, words_of
from wordctc.training.data import Example
from wordctc.training.recipe import Recipe, merged
from wordctc.training.tasks.subword_task import SubwordsConfig, train_layer
from wordctc.vocabulary.lexicon import Lexicon

log = logging.getLogger(__name__)

DEFAULT = "default"  # stands for the shipped model, or its lexicon


@dataclass(frozen=True, kw_only=True)
class HeadRecipe(Recipe):
    """What the tasks that train a `WordCTC` share. Sections left out are those of `init`."""

    train: OneOrMore
    dev: OneOrMore = ()
    hold_out: Share = 0.1  # the share of `train` that is `dev`, if none is named
    batch_size: Count = 8
    init: str | None = None
    lexicon: str | None = None
    encoder: EncoderConfig | None = None
    head: HeadConfig | None = None
    spelling: str | None = None  # a model whose character RNN to start from
    fixed_spelling: bool = False  # whether the character RNN stays as it starts
    subwords: SubwordsConfig | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        rows = self.head.rows if self.head else "tied"
        require(bool(self.init) or rows in ("tied", "random"), f"{rows} rows need an init model")
        is_own = self.spelling not in (None, DEFAULT)  # `init` overrides the default spelling
        require(not (self.init and is_own), "spelling has no effect beside init")
        trained = bool(self.init or self.spelling)
        require(trained or not self.fixed_spelling, "fixed_spelling needs init or spelling")

    @property
    def adapts(self) -> bool:
        return self.task == "ctc" and self.init is not None

    @property
    def saved_model(self) -> Path | None:
        """The folder of the recogniser that `init` names; None if it names none, or an embedder."""
        return None if not self.init or ISOLATED.is_in(Path(self.init)) else model_folder(self.init)

    @property
    def needs_subwords(self) -> bool:
        """Whether an encoder with no CTC layer must be given one."""
        return self.subwords is not None or (self.encoder or EncoderConfig()).input == "posteriors"


def with_inherited(values: dict[str, Any]) -> dict[str, Any]:
    """Fill in what a recipe's sections leave out, from the model that it starts from."""
    init, spelling = values.get("init"), values.get("spelling")
    if isinstance(spelling, str) and not init:
        donor, usual = asdict(ModelFolder(model_folder(spelling)).config.head), asdict(HeadConfig())
        sizes = {key: donor[key] for key in SPELLING_KEYS if donor[key] != usual[key]}
        return values | {"head": merged(sizes, values.get("head") or {})} if sizes else values
    if not isinstance(init, str) or ISOLATED.is_in(Path(init)):
        return values
    config = asdict(ModelFolder(model_folder(init)).config)
    head, encoder = config["head"], config["encoder"] or {}
    shape = {k: v for k, v in head["network"].items() if k not in ("dropout", "spec_augment")}
    kept = {
        "head": {key: head[key] for key in (*SPELLING_KEYS, "decoding")} | {"network": shape},
        "encoder": {key: encoder[key] for key in encoder if key == "input"},
    }
    return values | {key: merged(kept[key], values[key]) for key in kept if key in values}


def starting_model(
    recipe: HeadRecipe, examples: Sequence[Example], dev: Sequence[Example], folder: Path
) -> tuple[WordCTC, Recognizer]:
    """Make the head and its recogniser. The examples' words join the lexicon."""
    said = Counter(word for example in examples for word in words_of(example.text))
    if not said:
        raise InputError(f"no words to train on in {', '.join(recipe.train)}")
    lexicon = _read_lexicon(recipe.lexicon) if recipe.lexicon else None
    if recipe.saved_model is None:
        config = (recipe.encoder or EncoderConfig()).pinned()
        lexicon = _stored_first((lexicon or Lexicon.from_counts(said)).extended(said), said, recipe)
        encoder, layer, phones, updates = config.open(recipe.device), None, None, None
        if encoder.subwords is None and recipe.needs_subwords:
            settings = recipe.subwords or SubwordsConfig()
            layer = train_layer(encoder, settings, recipe, examples, dev, folder)
            encoder = Layered(encoder, layer)
            torch.manual_seed(recipe.seed)  # so that resuming that stage gives the same head
        require(bool(layer or not recipe.subwords), "subwords has no effect: the encoder has some")
        head = _new(head_input_dim(config, encoder), lexicon, recipe)
    else:
        start = ModelFolder(recipe.saved_model)
        saved, theirs, layer = WordCTC.read(start), start.config.encoder, start.layer()
        config = (recipe.encoder or theirs or EncoderConfig()).pinned()
        inputs = (theirs.input if theirs else "", config.input)
        # A head may gain the encoder's hidden states as inputs, or lose them.
        growth = {("posteriors", "both"): 1, ("both", "posteriors"): -1}.get(inputs, 0)
        expected = replace(theirs, input=config.input) if theirs and growth else theirs
        if expected is None or config != expected.pinned():
            raise UsageError(f"{recipe.init} is for another encoder: {theirs}. See `spelling`")
        require(not recipe.subwords, "subwords has no effect beside init, whose layer is kept")
        spellable = filter(saved.rows.spelling.can_spell, said)
        lexicon = _stored_first((lexicon or saved.lexicon).extended(spellable), said, recipe)
        hidden = 0 if not growth else layer.config.network.width if layer else config.open().dim
        head = _adapted(saved, lexicon, recipe, growth * hidden)
        phones, updates = start.phones(), start.updates()
    if recipe.fixed_spelling:
        _fix_spelling(head, recipe)
    head.to(recipe.device)
    return head, Recognizer(head, config, recipe.device, layer, phones, updates=updates)


def _fix_spelling(head: WordCTC, recipe: HeadRecipe) -> None:
    """Stop the character RNN from learning, unless it has letters that `spelling` never had."""
    known = head.added.alphabet
    if recipe.spelling and not recipe.init:
        known = ModelFolder(model_folder(recipe.spelling)).config.head.alphabet or ENGLISH_LETTERS
    if new := "".join(letter for letter in head.added.alphabet if letter not in known):
        log.info("the character RNN is not kept fixed, since it must learn the letters %s", new)
    else:
        head.rows.spelling.requires_grad_(False)


def model_folder(name: str) -> Path:
    """The folder that a recipe's key names."""
    folder = DEFAULT_MODEL if name == DEFAULT else Path(name)
    published = ModelFolder(folder).config.published
    require(not published, f"{name} is a published recogniser; training needs a wordctc model")
    return folder


def _stored_first(lexicon: Lexicon, said: Counter[str], recipe: HeadRecipe) -> Lexicon:
    """Stored rows go to a lexicon's first words, which should be those that training says most."""
    if not (recipe.head and recipe.head.trained_words):
        return lexicon
    ranked = sorted(lexicon.words, key=lambda word: -said[word])
    words = list(dict.fromkeys([*ranked[: recipe.head.trained_words], *lexicon.words]))
    return Lexicon(words, [lexicon.zipf_of(word) for word in words])


def _new(input_dim: int, lexicon: Lexicon, recipe: HeadRecipe) -> WordCTC:
    """An untrained head. An embedder of isolated words can give it only its character RNN."""
    config = recipe.head or HeadConfig()
    if recipe.init is None:
        head = WordCTC(input_dim, lexicon, config)
        if recipe.spelling:
            donor = WordCTC.load(model_folder(recipe.spelling))
            head.rows.spelling.start_from(donor.rows.spelling)
            head.log_scale.data.copy_(donor.log_scale)
        return head
    saved = ISOLATED.read(Path(recipe.init))
    if saved.written is None:
        raise UsageError(f"{recipe.init} has no written view; init needs a multi-view model")
    head = WordCTC(input_dim, lexicon, replace(config, alphabet=saved.written.alphabet))
    head.rows.start_from(Rows(saved.written, "tied", ()))
    return head


def _adapted(saved: WordCTC, lexicon: Lexicon, recipe: HeadRecipe, hidden: int) -> WordCTC:
    """A head for `lexicon` with the saved weights, and so many `hidden` inputs more or fewer."""
    config = replace(recipe.head or saved.config, alphabet=saved.config.alphabet)
    require(
        saved.rows.mode != "random" or config.rows == "random",
        f"{recipe.init} has random rows, so no embeddings to start {config.rows} rows from",
    )
    head, weights = WordCTC(saved.input_dim + hidden, lexicon, config), saved.spoken.state_dict()
    head.rows.start_from(saved.rows)
    first = next(iter(weights))  # the input layer's, which reads `stride` frames side by side
    frames = weights[first].unflatten(1, (-1, saved.input_dim))
    weights[first] = torch.nn.functional.pad(frames, (0, hidden)).flatten(1)
    shapes = [{k: v.shape for k, v in each.items()} for each in (head.spoken.state_dict(), weights)]
    if shapes[0] != shapes[1]:
        raise UsageError(f"head.network must be as in {recipe.init}: {saved.config.network}")
    head.spoken.load_state_dict(weights)
    head.log_scale.data.copy_(saved.log_scale)
    head.added = head.added.plus(saved.added)
    return head


def _read_lexicon(name: str) -> Lexicon:
    """The default lexicon, one saved from a model, or a text file of words."""
    path = DEFAULT_MODEL / LEXICON if name == DEFAULT else Path(name)
    if path.suffix != ".gz":
        return Lexicon.of(word for _, line in numbered_lines(path) for word in words_of(line))
    try:
        return Lexicon.from_bytes(path.read_bytes())
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
