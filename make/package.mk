# Packages for glibc 2.28 and later, and installation from the checkout. Both hold the libraries that tresor needs.

PREFIX ?= /usr/local
STAGE := $(BUILD)/stage

.PHONY: package install test-package
package: all
	@packaging/stage.py $(TRESOR) $(TOOLCHAIN) $(STAGE)
	@packaging/pack $(STAGE) dist

# Files are replaced and not overwritten, since a running tresor has them mapped.
install: all
	@packaging/stage.py $(TRESOR) $(TOOLCHAIN) $(STAGE) --prefix '$(abspath $(PREFIX))'
	@umask 022 && mkdir -p '$(DESTDIR)$(abspath $(PREFIX))'
	@umask 022 && cp -RP --remove-destination $(STAGE)/* '$(DESTDIR)$(abspath $(PREFIX))'
	@echo 'Installed $(DESTDIR)$(abspath $(PREFIX))/bin/tresor'

test-package: package slurm-lab
	@packaging/test dist $(TOOLCHAIN)
