"""A manifest's lines that are whole recordings, cut into utterances that fit in a batch."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from wordctc.alignment.cutting import cut_recording
from wordctc.alignment.recordings import Transcribed
from wordctc.encoders.config import EncoderConfig
from wordctc.errors import InputError
from wordctc.runtime.hub import EncoderUnavailableError
from wordctc.text.foreign import is_foreign
from wordctc.training.costs import seconds_of
from wordctc.training.data import Example, listed, report_left_out

log = logging.getLogger(__name__)

LONGEST_SECONDS = 90  # of a line, all of whose activations are in memory at once
FEWEST_WORDS = 30  # a line with fewer is not worth opening its file to see how long it is


def cut_long_lines(examples: Sequence[Example]) -> list[Example]:
    """Cut English lines only, since the default encoder aligns them, whatever the recipe's."""
    encoder, kept, refused = cache(EncoderConfig().open), list[Example](), []
    for example in examples:
        words = example.text.split()
        is_long = len(words) >= FEWEST_WORDS and seconds_of(example.utterance) > LONGEST_SECONDS
        if not is_long or is_foreign(words):
            kept.append(example)
            continue
        try:
            cuts = cut_recording(encoder(), Transcribed.of(example.utterance))
        except EncoderUnavailableError:
            raise
        except InputError as error:
            refused.append(str(error))
            continue
        kept += (replace(example, utterance=u, text=u.text or "") for u in cuts.utterances)
        if places := [f"{each.kind} at {each.start:.0f} s" for each in cuts.disagreements]:
            notice = "%s, which `wordctc prepare long` shows in full: %s"
            log.warning(notice, cuts.summary(), listed(places))
        else:
            log.info("%s", cuts.summary())
    report_left_out(refused, "that cannot be aligned")
    return kept
