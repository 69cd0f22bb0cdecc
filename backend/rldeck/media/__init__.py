"""Images, videos, histograms and text, as they are logged and stored.

`items` and `methods` load neither numpy nor Pillow, so a script that logs only scalars pays for neither.
"""
