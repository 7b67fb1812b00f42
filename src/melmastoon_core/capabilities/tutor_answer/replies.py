"""What the tutor says when it has nothing to cite."""

from melmastoon_core.knowledge.words import language_of, word_set, words_of

NO_ANSWER = {
    "en": "The documents that I can read hold no answer to that.",
    "fr": "Les documents que je peux consulter ne répondent pas à cette question.",
    "ar": "لا تتضمن المستندات المتاحة لي إجابة عن هذا السؤال.",
    "fa": "در اسنادی که در دسترس من است، پاسخی برای این سوال وجود ندارد.",
    "ps": "په هغو اسنادو کې چې زه ورته لاسرسی لرم، د دې پوښتنې ځواب نشته.",
}
# The words of a greeting or of thanks, and the reply. Of two languages that share them, the first answers.
_COURTESIES = (
    (word_set("hello hi hey good morning afternoon evening there"), "Hello! What would you like to know?"),
    (word_set("thanks thank you very much a lot ok okay great bye goodbye"), "You are welcome."),
    (word_set("what can you do who are help me"), "I answer questions from the documents that I can read."),
    (word_set("bonjour bonsoir salut"), "Bonjour ! Que souhaitez-vous savoir ?"),
    (word_set("merci beaucoup bien au revoir"), "Je vous en prie."),
    (word_set("مرحبا أهلا السلام عليكم صباح مساء الخير"), "مرحباً! ماذا تود أن تعرف؟"),
    (word_set("شكرا جزيلا لك لكم"), "على الرحب والسعة."),
    (word_set("سلام علیکم صبح بخیر"), "سلام! چه سوالی دارید؟"),
    (word_set("تشکر بسیار ممنون زیاد"), "خواهش می‌کنم."),
    (word_set("سلام ستړي مه شئ شې"), "سلام! څه پوښتنه لرئ؟"),
    (word_set("مننه ډېره"), "هر کله."),
)


def courtesy(message: str) -> str | None:
    """The reply to a message that only greets, thanks or asks for help."""
    words = set(words_of(message))
    return next((reply for known, reply in _COURTESIES if words and words <= known), None)


def without_source(question: str) -> str:
    return courtesy(question) or NO_ANSWER[language_of(question)]
