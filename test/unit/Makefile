# Builds the cores and their GoogleTest tests as one program, with no server.
#
#   make -C test/unit check                  under ASan and UBSan
#   make -C test/unit check ROARING=PREFIX   with the CRoaring installed there; give it its own BUILD

ROOT = ../..
BUILD = $(ROOT)/build/unit
SANITIZE = -fsanitize=address,undefined -fno-sanitize-recover=all

SOURCES = $(wildcard $(ROOT)/test/unit/*.cpp $(foreach core,base cluster/* inference/* pattern/*,$(ROOT)/src/$(core)/*.cpp)) \
    $(ROOT)/src/watch/api/schedule.cpp
OBJS = $(SOURCES:$(ROOT)/%.cpp=$(BUILD)/%.o)

override CPPFLAGS += -I$(ROOT)/src -DACER_ASSERTIONS -D_GLIBCXX_ASSERTIONS -MMD -MP
override CXXFLAGS += -std=c++20 -O1 -g1 -Wall -Wextra -Wno-unused-parameter $(SANITIZE)
override LDLIBS += -lroaring -licuuc -lgtest_main -lgtest -pthread

ifdef ROARING
override CPPFLAGS += -isystem $(ROARING)/include
override LDFLAGS += -L$(ROARING)/lib -Wl,-rpath,$(ROARING)/lib
endif

$(BUILD)/unit_tests: $(OBJS)
	$(CXX) $(SANITIZE) $(LDFLAGS) $^ $(LDLIBS) -o $@

$(BUILD)/%.o: $(ROOT)/%.cpp Makefile
	@mkdir -p $(@D)
	$(CXX) $(CPPFLAGS) $(CXXFLAGS) -c $< -o $@

.PHONY: check clean
check: $(BUILD)/unit_tests
	$< --gtest_brief=1

clean:
	rm -rf $(BUILD)

PRECOMPILED = $(BUILD)/library_headers
LIBRARY_HEADERS = gtest/gtest.h
include $(ROOT)/scripts/lib/precompiled.mk

-include $(OBJS:.o=.d)
