# Checks of the dashboard. Their tools are a package of their own, so that building needs none of them.

WEB_TOOLS := tests/web/node_modules/.bin

%/node_modules/.package-lock.json: %/package-lock.json | $(TOOLCHAIN)/installed.lock
	@npm ci --prefix $* --prefer-offline --loglevel=error

.PHONY: lint-web format-web test-web
lint-web: web/node_modules/.package-lock.json tests/web/node_modules/.package-lock.json
	@$(WEB_TOOLS)/tsc --project web
	@$(WEB_TOOLS)/tsc --project tests/web
	@$(WEB_TOOLS)/oxlint --deny-warnings --config web/.oxlintrc.json web tests/web
	@$(WEB_TOOLS)/prettier --print-width 120 --log-level warn --check web tests/web

format-web: tests/web/node_modules/.package-lock.json
	@$(WEB_TOOLS)/prettier --print-width 120 --log-level warn --write web tests/web

test-web: all tests/web/node_modules/.package-lock.json
	@TRESOR=$(TRESOR) node --test --test-concurrency=1 --test-reporter=spec "tests/web/*.test.ts"
