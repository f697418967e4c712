# `make` builds into build/ and installs nothing. `make run` and `make test` first install the
# packages that are missing. docs/architecture.md lists the other targets.

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
MAKEFLAGS += --no-builtin-rules --no-print-directory

# VARIANT is release, asan or fuzz. Each has its own directory.
VARIANT ?= release
BUILD ?= $(if $(filter release,$(VARIANT)),build,build/$(VARIANT))
JOBS ?= $(shell nproc)
SUBMAKE = $(MAKE) -s $(if $(findstring jobserver,$(MAKEFLAGS)),,-j$(JOBS))
PKG_CONFIG ?= pkg-config
PYTHON ?= /usr/bin/python3

# libcurl and libgit2 are loaded on first use, so only their headers are needed here.
LIBRARIES := libseccomp libevent_core yaml-0.1 libpcre2-8 libsodium libcjson libnl-3.0
HEADERS_ONLY := libcurl libgit2
INCLUDES := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I $(LIBRARIES) \
	$(HEADERS_ONLY) 2>/dev/null))

# Each shared library adds about 0.1 ms to every launch, so those that come with an archive are
# linked in. With STATIC=no they are shared, and get the system's updates without a rebuild.
STATIC ?= yes
archive = $(if $(filter yes,$(STATIC)),$(wildcard $(shell $(CC) -print-file-name=lib$(1).a)))
LIBS := $(foreach flag,$(shell $(PKG_CONFIG) --libs $(LIBRARIES) 2>/dev/null), \
	$(or $(if $(filter -l%,$(flag)),$(call archive,$(flag:-l%=%))),$(flag))) -pthread -ldl -lrt

SANITIZE := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
FLAGS_release := -O2 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2
FLAGS_asan := $(SANITIZE) -O0
FLAGS_fuzz := $(SANITIZE) -fsanitize=fuzzer-no-link
ifeq ($(VARIANT),fuzz)
CC := clang
endif

GLIBC_MINOR := $(shell echo __GLIBC_MINOR__ | $(CC) $(CPPFLAGS) -E -P -include features.h - 2>/dev/null)
ifneq ($(filter 31 32 33 34 35,$(GLIBC_MINOR)),)
INCLUDES += -include base/compat/glibc.h -idirafter base/compat
endif

# A newer compiler's new warning must not stop a user's build.
WERROR ?= $(if $(CI),-Werror)
WARNINGS := -Wall -Wextra $(WERROR) -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	-Wformat -Wformat-security -Wundef -Wno-unused-parameter -Wno-missing-field-initializers \
	$(if $(findstring clang,$(CC)),,-Wno-format-truncation)
ALL_CPPFLAGS = -std=gnu11 -D_GNU_SOURCE -I. -I$(BUILD)/gen $(INCLUDES) $(CPPFLAGS)
ALL_CFLAGS = -g $(FLAGS_$(VARIANT)) $(WARNINGS) -fPIE -fstack-protector-strong \
	-fstack-clash-protection -ffunction-sections -fdata-sections $(CFLAGS)
ALL_LDFLAGS = -pie -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed,--gc-sections $(LDFLAGS)
LINK = $(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $(filter %.o %.a,$^)

sources = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

# Everything but the command line is one archive, which the programs and the tests link.
CORE := $(BUILD)/libshadow.a
CORE_SOURCES := $(call sources,base audit risk changes enforce backend-api/client monitor box)
CLI_SOURCES := $(call sources,cli mcp $(if $(filter asan,$(VARIANT)),tests/sanitizer))
PROGRAMS := $(BUILD)/shadow-wrap $(BUILD)/shadow-wrap-bash

# A file in mk/ may add to PROGRAMS, CORE_SOURCES, INCLUDES, GENERATED (headers that the linters
# need) and LINT_EXTRA (targets).
include $(sort $(wildcard mk/*.mk))

.PHONY: all clean run
all: $(PROGRAMS)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(CORE): $(call objects,$(CORE_SOURCES))
	@rm -f $@
	$(AR) rcsT $@ $^

# The tests start it thousands of times, and the sanitizers' tables have 360,000 addresses to move.
ifeq ($(VARIANT),asan)
$(BUILD)/shadow-wrap: private ALL_LDFLAGS += -no-pie \
	$(if $(findstring clang,$(CC)),,$(if $(call archive,asan),-static-libasan -static-libubsan))
endif

$(BUILD)/shadow-wrap: $(call objects,$(CLI_SOURCES)) $(CORE)
	$(LINK) $(LIBS)

$(BUILD)/shadow-wrap-bash: | $(BUILD)/shadow-wrap
	ln -sf shadow-wrap $@

run:
	@scripts/install-packages.sh build
	@$(SUBMAKE) all
	@$(if $(CMD),$(BUILD)/shadow-wrap $(CMD),scripts/tour.sh $(BUILD)/shadow-wrap)

clean:
	rm -rf build

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
