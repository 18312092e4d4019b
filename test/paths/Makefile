# `scripts/test paths` builds this in a copy, and runs its test on a server that has acer.
MODULES = stand_in

REGRESS = replaced_paths
REGRESS_OPTS = --load-extension=acer --load-extension=postgres_fdw --encoding=UTF8 --no-locale

override with_llvm = no

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

# As in acer's own Makefile, for conda-forge's servers.
override CPPFLAGS += -idirafter $(ACER)/src/pg/fallback
override CFLAGS := $(filter-out -Wmissing-variable-declarations,$(CFLAGS))

# The library is not installed: the test loads it from here.
export STAND_IN_LIBRARY = $(CURDIR)/stand_in
