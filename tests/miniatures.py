"""Miniatures of Switchboard and Hub5'00 in the LDC's layouts, from any speech and text.

A call is two lists of turns, one for each side. The text in this file is invented.
"""

from dataclasses import dataclass, field

import av
import numpy as np

from wordctc.audio import SAMPLE_RATE

TELEPHONE_RATE = 8000
PAUSE_SECONDS = 0.5  # before each turn, and after a side's last

DICTIONARY = """\
 file: sw-ms98-dict.text
# words and their phones
a ax
a_1 ey
i ay
IBM ay b iy eh m
IBM's ay b iy eh m z
NASA n ae s ax
PCs p iy s iy z
TV_1 t iy v iy
us ah s
"""

GLM = """\
;; A few rules in the manner of NIST's
* name "miniature.glm"
* format = 'NIST1'
* copy_no_hit = 'T'
* case_sensitive = 'F'
UM => %HESITATION / [ ] __ [ ]
uh => %HESITATION / [ ] __ [ ]  ;; rules ignore case
UH-HUH => %BCACK / [ ] __ [ ]
GONNA => GOING TO
[ OK ] => [ OKAY ]
COLOUR => COLOR / [ ] __
;; INPUT_DEPENDENT_APPLICATION = "ctm"
[IT'S] => [{IT IS / IT HAS}] / [ ] __ [ ]
"""

STM_HEADER = """\
;; CATEGORY "0" "" ""
;; LABEL "O" "Overall" "Overall"
;; CATEGORY "1" "Hub5" ""
;; LABEL "en" "CallHome" "CallHome"
;; LABEL "sw" "Switchboard" "Switchboard"
"""


def tone(hertz, seconds=1.0):
    time = np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE
    return (0.3 * np.sin(2 * np.pi * hertz * time)).astype(np.float32)


@dataclass(frozen=True)
class Turn:
    """Text in the corpus's own markup, and its (samples,) at 16 kHz."""

    text: str
    samples: np.ndarray = field(default_factory=lambda: tone(440))


SWITCHBOARD_CALLS = {
    "2001": (
        [
            Turn("we sold th[e]- the IBM [noise] -[be]cause [laughter-boat] prices fell"),
            Turn("[silence] i'm [gunna/gonna] call them_1 a {boatery} [vocalized-noise]"),
            Turn("<b_aside> <e_aside>"),
            Turn("<b_aside> not now <e_aside> IBM's PCs and NASA TV [laughter]"),
        ],
        [
            Turn("uh-huh", tone(1000)),
            Turn("[cam[pany]-/company] -[a]b[out]- ammu[n]it- them_1's", tone(1000)),
            Turn("I think plan B is the F B I for us", tone(1000)),
        ],
    ),
    "3002": ([Turn("uh-huh"), Turn("so[me] [th]at is all")], [Turn("bye-bye", tone(1000))]),
}

EVAL2000_CALLS = {
    "en_4001": (
        [Turn("(%HESITATION) (TH-) IT IS RED"), Turn("IGNORE_TIME_SEGMENT_IN_SCORING")],
        [Turn("<B_ASIDE> ((YES) GO { AWAY / ON } <E_ASIDE>", tone(1000))],
    ),
    "sw_4002": (
        [Turn("I AM GOING TO SELL I B M'S WELL-KNOWN COLOUR"), Turn("")],
        [Turn("UH-HUH OK THE LAUGHTER STOPPED", tone(1000))],
    ),
}


def write_switchboard(folder, calls=SWITCHBOARD_CALLS):
    """LDC97S62 and the transcripts under one folder. A turn's words share its time equally."""
    transcripts = folder / "swb_ms98_transcriptions"
    write(transcripts / "sw-ms98-dict.text", DICTIONARY)
    for number, sides in calls.items():
        write_sphere(folder / f"swb1_d{number[0]}/data/sw0{number}.sph", *map(_joined, sides))
        for side, turns in zip("AB", sides, strict=True):
            name, lines, words = f"sw{number}{side}-ms98-a", [], []
            for start, end, turn in timed(turns):
                for first, last, text in (
                    (start - PAUSE_SECONDS, start, "[silence]"),
                    (start, end, turn.text),
                ):
                    id, tokens = f"{name}-{len(lines) + 1:04}", text.split()
                    lines.append(f"{id} {first:f} {last:f} {text}\n")
                    edges = np.linspace(first, last, len(tokens) + 1)
                    rows = zip(edges, edges[1:], tokens, strict=False)
                    words += [f"{id}\t{a:f}\t{b:f}\t{token}\n" for a, b, token in rows]
            write(transcripts / number[:2] / number / f"{name}-trans.text", "".join(lines))
            write(transcripts / number[:2] / number / f"{name}-word.text", "".join(words))
    return folder


def write_eval2000(folder, calls=EVAL2000_CALLS, glm=GLM):
    """LDC2002S09 and LDC2002T43 under one folder. Calls are named `sw_NNNN` or `en_NNNN`."""
    speech = folder / "LDC2002S09/hub5e_00/english"
    reference = folder / "LDC2002T43/2000_hub5_eng_eval_tr/reference"
    stm, pem = [STM_HEADER], [";; the segments to recognise\n"]
    for name, sides in sorted(calls.items()):
        write_sphere(speech / f"{name}.sph", *map(_joined, sides))
        for side, turns in zip("AB", sides, strict=True):
            for start, end, turn in timed(turns):
                times = f"{start:.2f} {end:.2f}"
                stm.append(f"{name} {side} {name}_{side} {times} <O,{name[:2]}> {turn.text}\n")
                pem.append(f"{name} {side} unknown_speaker {times}\n")
    write(speech / "hub5e_00.pem", "".join(pem))
    write(reference / "hub5e00.english.000405.stm", "".join(stm))
    write(reference / "en20000405_hub5.glm", glm)
    return folder


def write_sphere(path, *channels, coding="ulaw"):
    """Write 16 kHz (samples,) channels as interleaved 8 kHz µ-law, padded to one length."""
    length = max(map(len, channels))
    codes = np.stack([_mu_law(np.pad(each, (0, length - len(each)))) for each in channels], axis=1)
    header = (
        f"NIST_1A\n   1024\nchannel_count -i {len(channels)}\nsample_count -i {len(codes)}\n"
        f"sample_rate -i {TELEPHONE_RATE}\nsample_n_bytes -i 1\nsample_byte_format -s1 1\n"
        f"sample_coding -s{len(coding)} {coding}\nend_head\n"
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(header.encode().ljust(1024) + codes.tobytes())
    return path


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def timed(turns):
    """Yield each turn of a side after its start and end in seconds."""
    end = 0.0
    for turn in turns:
        start = end + PAUSE_SECONDS
        end = start + len(turn.samples) / SAMPLE_RATE
        yield start, end, turn


def _joined(turns):
    pause = np.zeros(round(PAUSE_SECONDS * SAMPLE_RATE), np.float32)
    return np.concatenate([pause, *(part for turn in turns for part in (turn.samples, pause))])


def _mu_law(samples):
    frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
    frame.sample_rate = SAMPLE_RATE
    codec = av.CodecContext.create("pcm_mulaw", "w")  # which resamples what it is given
    codec.sample_rate, codec.layout, codec.format = TELEPHONE_RATE, "mono", "s16"
    packets = codec.encode(frame) + codec.encode(None)
    return np.frombuffer(b"".join(map(bytes, packets)), np.uint8)
