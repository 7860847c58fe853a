# Commands for trying, testing and packaging. None of them touches an existing cluster.

export PG_CONFIG WERROR SANITIZE QUICK

.PHONY: demo test unit regress isolation scenarios merge_model fuzz soak citus_fuzz citus_soak \
	sanitize lint bench server server-stop dist deb build-directory

demo:
	@scripts/install-packages
	+@scripts/demo

# WITHOUT="a b" leaves out suites or tests by name.
test:
	@scripts/install-packages test
	+@scripts/test

# One suite; TESTS="a b" picks tests by name.
unit regress isolation scenarios:
	+@scripts/test $@ $(foreach test,$(TESTS),'$(test)')

# ARGS="--help" lists the options.
merge_model fuzz soak citus_fuzz citus_soak:
	+@scripts/test $@ $(ARGS)

bench:
	@scripts/install-packages bench
	+@scripts/bench $(ARGS)

# pg_regress with AddressSanitizer and UBSan. SANITIZE=1 does the same for the other suites.
sanitize:
	+@$(MAKE) --no-print-directory regress SANITIZE=1

lint:
	@scripts/install-packages lint
	+@scripts/lint $(FILES)

# A server that stays up, with the current build installed in it.
server:
	+@scripts/server start

server-stop:
	+@scripts/server stop

# Both package the last commit.
RELEASE = $(EXTENSION)-$(EXTENSION_VERSION)

dist:
	git archive --prefix=$(RELEASE)/ --output=$(RELEASE).tar.gz HEAD

deb:
	@scripts/install-packages deb
	+@$(MAKE) --no-print-directory dist
	@scripts/build-deb $(RELEASE).tar.gz

build-directory:
	@echo $(BUILD)
