# The manual as a site. Any warning, such as a broken link or anchor, fails the build.
.PHONY: docs

docs: SYNC += --group docs
docs: sync
	rm -rf out/manual
	$(BIN)/sphinx-build --fail-on-warning --quiet docs out/manual
	@echo out/manual/index.html
