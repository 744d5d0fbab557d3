import logging
import multiprocessing

from decoder import model, recordings

log = logging.getLogger(__name__)


def control_score(results, weights, counts, targets, seed):
    results.put(model.score(weights, recordings.shuffled(counts, seed), targets))


def chance_level(weights, counts, targets, shuffles):
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    for seed in range(shuffles):
        worker = context.Process(
            target=control_score, args=(results, weights, counts, targets, seed)
        )
        worker.start()
        worker.join()
        log.info("shuffle %d is done", seed)
    return max(results.get() for _ in range(shuffles))
