# Builds the libFuzzer targets, under ASan and UBSan. ./run runs them.

ROOT = ../..
BUILD = $(ROOT)/build/libfuzzer
CXX = clang++
SANITIZE = -fsanitize=address,undefined -fno-sanitize-recover=all

PARSERS = characters clause_parser dialects from_item lexer pattern_parser program rewriter shape special_calls \
	syntax typed_text unicode_escapes unicode_text
DECODERS = $(basename $(notdir $(wildcard $(ROOT)/src/cluster/*.cpp)))

override CPPFLAGS += -I$(ROOT)/src -D_GLIBCXX_ASSERTIONS -MMD -MP
override CXXFLAGS += -std=c++20 -O1 -gline-tables-only $(SANITIZE) -fsanitize=fuzzer-no-link

.PHONY: all
all: $(BUILD)/statement $(BUILD)/cluster

$(BUILD)/statement: $(PARSERS:%=$(BUILD)/src/pattern/%.o)
$(BUILD)/cluster: $(DECODERS:%=$(BUILD)/src/cluster/%.o)

$(BUILD)/statement $(BUILD)/cluster: $(BUILD)/%: $(BUILD)/test/libfuzzer/%.o $(BUILD)/test/unit/host.o
	$(CXX) $(SANITIZE) -fsanitize=fuzzer $^ -lroaring -licuuc -o $@

$(BUILD)/%.o: $(ROOT)/%.cpp Makefile
	@mkdir -p $(@D)
	$(CXX) $(CPPFLAGS) $(CXXFLAGS) -c $< -o $@

-include $(wildcard $(BUILD)/*/*/*.d)
