"""Text for tests."""

SENTENCES = [
    "The house is small.",
    "When I was a child, my grandmother told me stories about the sea every evening.",
    "Why?",
    "We measured the temperature of the water in 14 lakes, and the results surprised everyone.",
    "Nobody knows what the next ten years will bring, but we have to prepare our cities for it anyway.",
    "Thank you very much.",
    "She picked up the phone and called her brother, who had not spoken to her for years.",
    "This is not a technical problem",
]

GERMAN = [
    "Das Haus ist klein.",
    "Als ich ein Kind war, erzählte mir meine Großmutter jeden Abend Geschichten über das Meer.",
]

TALK = (
    "Good morning. Today I want to talk about water. Dr. Meyer and I have studied rivers in the U.S. "
    "since 2010. What did we find? The rivers are getting warmer, and the fish are moving north. Thank you"
)
