# Commands for trying, testing and packaging. None of them touches an existing cluster.

export PG_CONFIG WERROR SANITIZE

.PHONY: regress isolation server server-stop build-directory

# One suite on a fresh server; TESTS="a b" picks tests by name.
regress isolation:
	+@scripts/test $@ $(TESTS)

# A server that stays up, with the current build installed in it.
server:
	+@scripts/server start

server-stop:
	+@scripts/server stop

build-directory:
	@echo $(BUILD)
