"""The median time of one image in ONNX Runtime, for each file in turn: python tests/bench/onnx_speed.py FILE..."""

import os
import statistics
import sys
import time

import numpy as np
import onnxruntime

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = len(os.sched_getaffinity(0))
options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # or the sessions would slow each other
sessions = {path: onnxruntime.InferenceSession(path, options) for path in sys.argv[1:]}
seconds = {path: [] for path in sessions}
for _ in range(100):
    for path, session in sessions.items():
        (image,) = session.get_inputs()
        feed = {image.name: np.random.default_rng(0).uniform(0, 255, [1, *image.shape[1:]]).astype(np.float32)}
        start = time.perf_counter()
        session.run(None, feed)
        seconds[path].append(time.perf_counter() - start)
for path, own in seconds.items():
    print(f"{path}: {1000 * statistics.median(own):.2f} ms")
