"""Reading and writing hotel text in English, French, Arabic, Dari and Pashto, without a model."""
