"""What a language model costs Abreast itself, measured against a mock."""
