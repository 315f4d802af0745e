"""Words in, words out: the interface of any model, the policies, and the back end for local bundles."""
