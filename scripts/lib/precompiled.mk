# Compiles the library headers that most of $(OBJS) include just once, which saves a third of a test build's time.
# Read it after the makefile that has those objects. It would hide a missing #include; scripts/check-boundaries does not.

PRECOMPILED ?= library_headers
LIBRARY_HEADERS += algorithm array bit bitset cmath deque functional map memory optional ranges span string \
    unordered_map utility variant vector

$(OBJS): private override CXXFLAGS += -include $(PRECOMPILED) -Winvalid-pch
$(OBJS): $(PRECOMPILED).gch

$(PRECOMPILED).gch: Makefile
	@mkdir -p $(@D)
	printf '#include <%s>\n' $(LIBRARY_HEADERS) > $(PRECOMPILED)
	$(CXX) $(CXXFLAGS) $(CPPFLAGS) -x c++-header $(PRECOMPILED) -o $@
