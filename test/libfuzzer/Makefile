# Builds the libFuzzer targets, under ASan and UBSan. ./run runs them.

ROOT = ../..
BUILD = $(ROOT)/build/libfuzzer
CXX = clang++
SANITIZE = -fsanitize=address,undefined -fno-sanitize-recover=all

objects_in = $(patsubst $(ROOT)/%.cpp,$(BUILD)/%.o,$(wildcard $(1:%=$(ROOT)/src/%/*.cpp)))

override CPPFLAGS += -I$(ROOT)/src -DACER_ASSERTIONS -D_GLIBCXX_ASSERTIONS -MMD -MP
override CXXFLAGS += -std=c++20 -O1 -gline-tables-only $(SANITIZE) -fsanitize=fuzzer-no-link

.PHONY: all
all: $(BUILD)/statement $(BUILD)/cluster

$(BUILD)/statement: $(call objects_in,base pattern/text pattern/language)
$(BUILD)/cluster: $(call objects_in,base cluster/*)

$(BUILD)/statement $(BUILD)/cluster: $(BUILD)/%: $(BUILD)/test/libfuzzer/%.o $(BUILD)/test/unit/host.o
	$(CXX) $(SANITIZE) -fsanitize=fuzzer $^ -lroaring -licuuc -o $@

$(BUILD)/%.o: $(ROOT)/%.cpp Makefile
	@mkdir -p $(@D)
	$(CXX) $(CPPFLAGS) $(CXXFLAGS) -c $< -o $@

-include $(wildcard $(BUILD)/*/*/*.d $(BUILD)/*/*/*/*.d)
