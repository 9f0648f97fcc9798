# The usage query on a real local Apache Spark, which gets an environment of its own (about 2 GB).

SPARK_ENV ?= $(BUILD)/spark
SPARK_PACKAGES := pyspark=4.1.2 openjdk=17.0.18 python=3.12

$(SPARK_ENV)/bin/spark-submit:
	@installer=$$(command -v micromamba || command -v mamba || command -v conda) \
		|| { echo "Spark comes from conda-forge, which needs micromamba, mamba or conda on the PATH." >&2; exit 1; }; \
	"$$installer" create --yes --quiet --prefix $(abspath $(SPARK_ENV)) --override-channels --channel conda-forge \
		$(SPARK_PACKAGES)

.PHONY: test-spark
test-spark: all $(SPARK_ENV)/bin/spark-submit
	@TRESOR_BINARY=$(abspath $(TRESOR)) JAVA_HOME=$(abspath $(SPARK_ENV))/lib/jvm \
		$(SPARK_ENV)/bin/python -B tests/spark/test_usage.py
