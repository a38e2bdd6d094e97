# A real browser for the test of the web example.
command -v chromedriver >/dev/null || apt_install chromium chromium-driver
