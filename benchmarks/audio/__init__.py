"""Audio streams as users get them: recognized and translated. See docs/quality.md and docs/performance.md."""
