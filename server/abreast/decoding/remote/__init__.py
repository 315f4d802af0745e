"""The back end for a language model on a server that speaks OpenAI's chat protocol."""
