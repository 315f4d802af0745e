"""Audio streams as users get them: recognized and translated. See docs/performance.md."""
