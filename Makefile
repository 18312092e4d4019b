EXTENSION = acer
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" acer.control)

MODULE_big = acer
OBJS = $(patsubst %.cpp,%.o,$(sort $(wildcard src/*.cpp src/*/*.cpp)))
DATA_built = sql/acer--$(EXTVERSION).sql
EXTRA_CLEAN = $(OBJS:.o=.d)

REGRESS = $(sort $(basename $(notdir $(wildcard expected/*.out))))
REGRESS_OPTS = --load-extension=acer --encoding=UTF8 --no-locale

PG_CPPFLAGS = -Isrc -idirafter src/pg/fallback
PG_CXXFLAGS = -std=c++20 -MMD -MP -fvisibility=hidden -Wextra -Wno-unused-parameter -Wno-register
SHLIB_LINK += -lroaring -lstdc++ -lm

# PGXS's bitcode rule ignores PG_CXXFLAGS, and fails on C++20.
override with_llvm = no

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

# The server's headers are not ours to mend: take no warnings from them.
override CPPFLAGS += -isystem $(includedir_server)

# A server that was built with a newer compiler, as conda-forge's is, asks for flags that GCC 12 lacks.
override CXXFLAGS := $(filter-out -fexcess-precision=standard,$(CXXFLAGS))
override CFLAGS := $(filter-out -Wmissing-variable-declarations,$(CFLAGS))

$(DATA_built): $(sort $(wildcard sql/install/*.sql))
	cat $^ > $@

-include $(OBJS:.o=.d)
