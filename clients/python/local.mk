# pip installs this package; `make install` does not.
EXTRA_DIST += \
	pyproject.toml \
	clients/python/_saew_run.py \
	clients/python/build_wheel.py \
	clients/python/saew/__init__.py \
	clients/python/saew/_ahead.py \
	clients/python/saew/_channel.py \
	clients/python/saew/_client.py \
	clients/python/saew/_display.py \
	clients/python/saew/_errors.py \
	clients/python/saew/_estimate.py \
	clients/python/saew/_evaluate.py \
	clients/python/saew/_learn.py \
	clients/python/saew/_link.py \
	clients/python/saew/_local.py \
	clients/python/saew/_losses.py \
	clients/python/saew/_move.py \
	clients/python/saew/_native.py \
	clients/python/saew/_penalty.py \
	clients/python/saew/_producer.py \
	clients/python/saew/_progress.py \
	clients/python/saew/_records.py \
	clients/python/saew/_rows.py \
	clients/python/saew/_schema.py \
	clients/python/saew/_subscribe.py \
	clients/python/saew/_tables.py \
	clients/python/saew/_values.py \
	clients/python/saew/_wire.py \
	clients/python/saew/dask.py \
	clients/python/saew/py.typed \
	clients/python/saew/sklearn.py
