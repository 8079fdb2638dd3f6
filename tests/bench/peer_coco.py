"""python peer_coco.py LIBRARY LABELS RESULTS prints the seconds from the files to the numbers, and both APs."""

import contextlib
import json
import sys
import time


def classes_of(library):
    if library == "pycocotools":
        from pycocotools.coco import COCO
        from pycocotools.cocoeval import COCOeval
    elif library == "hotcoco":
        from hotcoco import COCO, COCOeval
    else:
        from faster_coco_eval import COCO
        from faster_coco_eval import COCOeval_faster as COCOeval
    return COCO, COCOeval


def score(library, labels, results):
    reader, evaluator = classes_of(library)
    start = time.monotonic()
    truth = reader(labels)
    found = truth.loadRes(results)
    scores = {}
    for name, kind in (("box_ap", "bbox"), ("mask_ap", "segm")):
        evaluation = evaluator(truth, found, kind)
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
        scores[name] = float(evaluation.stats[0])
    return {"seconds": time.monotonic() - start, **scores}


if __name__ == "__main__":
    with contextlib.redirect_stdout(sys.stderr):
        report = score(*sys.argv[1:])
    print(json.dumps(report))
