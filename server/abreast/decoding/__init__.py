"""Words in, words out: the interface of any model, the policies, and the local and remote back ends."""
