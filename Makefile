EXTENSION = acer
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" acer.control)

MODULE_big = acer
OBJS = $(patsubst %.cpp,%.o,$(sort $(wildcard src/*.cpp src/*/*.cpp src/*/*/*.cpp)))
DATA = $(wildcard sql/acer--*--*.sql)
DATA_built = sql/acer--$(EXTVERSION).sql
EXTRA_CLEAN = $(OBJS:.o=.d)

REGRESS = $(sort $(basename $(notdir $(wildcard expected/*.out))))
REGRESS_OPTS = --load-extension=acer --encoding=UTF8 --no-locale

PG_CPPFLAGS = -Isrc -idirafter src/pg/fallback
PG_CXXFLAGS = -std=c++20 -MMD -MP -fvisibility=hidden -ftree-vectorize -Wextra -Wno-unused-parameter -Wno-register
SHLIB_LINK += -lroaring -licuuc -lstdc++ -lm

# PGXS's bitcode rule ignores PG_CXXFLAGS, and fails on C++20.
override with_llvm = no

PG_CONFIG ?= pg_config
PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs 2>/dev/null))

ifneq ($(PGXS),)
include $(PGXS)
else
.PHONY: clean
clean:
	rm -rf $(OBJS) $(MODULE_big).so $(DATA_built) $(EXTRA_CLEAN) results regression.diffs regression.out
endif

# `make ASSERTIONS=yes` checks acer's assertions and the C++ library's. So does any build for a server that checks its own.
ifneq ($(ASSERTIONS)$(findstring --enable-cassert,$(shell $(PG_CONFIG) --configure 2>/dev/null)),)
override CPPFLAGS += -DACER_ASSERTIONS -D_GLIBCXX_ASSERTIONS
endif

# The server's headers are not ours to mend: take no warnings from them.
override CPPFLAGS += -isystem $(includedir_server)

# A server that was built with a newer compiler, as conda-forge's is, asks for flags that GCC 12 lacks.
override CXXFLAGS := $(filter-out -fexcess-precision=standard,$(CXXFLAGS))
override CFLAGS := $(filter-out -Wmissing-variable-declarations,$(CFLAGS))

# $(call compiles,FLAGS) is empty unless the C++ compiler accepts an empty file with those flags.
compiles = $(shell $(CXX) $(CPPFLAGS) $(1) -w -fsyntax-only -x c++ /dev/null >/dev/null 2>&1 && echo yes)

# Name a missing dependency now, unless no goal needs any.
ifneq ($(filter-out clean dist deb debian/changelog,$(or $(MAKECMDGOALS),all)),)
ifeq ($(PGXS),)
$(error $(PG_CONFIG) is missing or finds no PGXS: install postgresql-server-dev-NN for your server, or set PG_CONFIG)
else ifeq ($(filter 15 16 17 18,$(MAJORVERSION)),)
$(error $(PG_CONFIG) is of PostgreSQL $(MAJORVERSION): install PostgreSQL 15 to 18, and set PG_CONFIG to its pg_config)
else ifeq ($(wildcard $(includedir_server)/postgres.h),)
$(error the server's headers are missing: install postgresql-server-dev-$(MAJORVERSION))
else ifeq ($(call compiles,-std=c++20 -include numbers),)
$(error $(CXX) is missing or lacks C++20: install g++ 12 or later, or name it with CC=gcc CXX=g++)
else ifeq ($(call compiles,-std=c++20 -include roaring/roaring.h),)
$(error CRoaring's header roaring/roaring.h is missing: install libroaring-dev)
else ifeq ($(call compiles,-std=c++20 -include unicode/uchar.h),)
$(error ICU's header unicode/uchar.h is missing: install libicu-dev)
endif
endif

$(DATA_built): $(sort $(wildcard sql/install/*.sql))
	cat $^ > $@

# Packages. They hold the last commit, and take their version from acer.control.
RELEASE = $(EXTENSION)-$(EXTVERSION)

.PHONY: dist deb
dist:
	@git ls-files --error-unmatch acer.control >/dev/null 2>&1 || \
	    { echo "make dist needs git, and a clone of acer" >&2; exit 1; }
	@git diff --quiet HEAD -- acer.control || \
	    { echo "make dist packs the last commit: commit acer.control first" >&2; exit 1; }
	git archive --prefix=$(RELEASE)/ --output=$(RELEASE).zip HEAD

# From a copy, since dpkg-buildpackage cleans the tree that it builds and writes beside it.
deb: dist
	@command -v dh_pgxs_test >/dev/null && command -v dh >/dev/null && command -v unzip >/dev/null || \
	    { echo "make deb lacks a tool: install debhelper, postgresql-server-dev-all and unzip" >&2; exit 1; }
	rm -rf build/deb
	mkdir -p build
	unzip -q $(RELEASE).zip -d build/deb
	$(MAKE) -C build/deb/$(RELEASE) debian/changelog
	cd build/deb/$(RELEASE) && pg_buildext updatecontrol && dpkg-buildpackage --build=binary --no-sign

debian/changelog: debian/changelog.in acer.control
	sed "s/@VERSION@/$(EXTVERSION)/; s/@DATE@/$$(date -R -r acer.control)/" $< > $@

-include $(OBJS:.o=.d)
