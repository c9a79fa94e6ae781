"""Search at the size of 433 hours, on simulated vectors: `python -m benchmarks.large_index runs`.

Words are drawn from the lexicon by frequency. Each one's vector is its row with noise, about as far
from that row as real speech lies.
"""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import normalize

from wordctc import Index, WordCTC
from wordctc.search.store import Indexed, Store
from wordctc.search.units import Units

HOURS, WORDS_AN_HOUR = 433, 10_000
NOISE = (0.15, 0.5)  # its length, against the row's: a cosine of 0.99 to 0.89
QUERY_RANKS = slice(1_000, 41_000, 200)  # in the lexicon


@torch.no_grad()
def simulate(folder: Path) -> None:
    head, random = WordCTC.load(), np.random.default_rng(0)
    torch.manual_seed(0)
    index, weights = head.row_tables().table().row_index, 10 ** np.array(head.lexicon.zipf)
    rows = torch.from_numpy(index.rows[index.ids.argsort()])
    starts = torch.arange(WORDS_AN_HOUR).double() * 3600 / WORDS_AN_HOUR
    times = torch.stack([starts, starts + 0.3], dim=1)
    store = Store.open_or_create(folder, None)
    for hour in range(len(store.contents.shards), HOURS):
        said = random.choice(len(rows), WORDS_AN_HOUR, p=weights / weights.sum())
        words = [head.lexicon.words[i] for i in said]
        spread = torch.empty(len(said), 1).uniform_(*NOISE)
        vectors = rows[said] + spread * normalize(torch.randn(len(said), rows.shape[1]))
        vectors *= torch.tensor([len(word) for word in words])[:, None]  # a sum over its frames
        source = Indexed(f"hour-{hour}", f"{hour}.wav", 0.0, None, None, "", len(said))
        store.append([source], Units(vectors.half(), times, words))
    Index(folder).search_text("ready")  # compresses it


def measure(folder: Path) -> None:
    """In a process of its own, so that its peak is that of a user's search."""
    index, words = Index(folder), WordCTC.load().lexicon.words[QUERY_RANKS]
    index.search_text("ready")
    found, seconds = [], []
    for word in words:
        started = time.perf_counter()
        found.append({(hit.id, hit.start, hit.end) for hit in index.search_text(word)})
        seconds.append(time.perf_counter() - started)
    status = Path("/proc/self/status").read_text().split()
    gigabytes = int(status[status.index("VmHWM:") + 1]) * 1024 / 1e9
    del index
    exact = Index(folder, "exact")
    shared = [
        sum((hit.id, hit.start, hit.end) in ours for hit in exact.search_text(word))
        for word, ours in zip(words, found, strict=True)
    ]
    median, slowest = 1000 * np.median(seconds), 1000 * max(seconds)
    print(f"{median:.0f} ms a query, {slowest:.0f} at most; {gigabytes:.2f} GB at the peak")
    print(f"{np.mean(shared) / 10:.1%} of exact search's top ten")


if __name__ == "__main__":
    if sys.argv[2:]:
        measure(Path(sys.argv[1]) / "index-simulated")
    else:
        simulate(Path(sys.argv[1]) / "index-simulated")
        subprocess.run([sys.executable, "-m", __spec__.name, sys.argv[1], "measure"], check=True)
