"""Print this machine's best float32 matrix-product speed on all cores, in GFLOP/s."""

import os
import timeit

os.environ["CUDA_VISIBLE_DEVICES"] = ""
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"  # as in training, and as the baselines were measured

import tensorflow as tf

SIZE = 2048

if __name__ == "__main__":
    matrix = tf.random.normal((SIZE, SIZE))
    seconds = min(timeit.repeat(lambda: tf.matmul(matrix, matrix), number=1, repeat=20))
    print(f"{2 * SIZE**3 / seconds / 1e9:.1f}")
