EXTRA_DIST += tests/conftest.py
