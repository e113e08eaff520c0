"""Chat: a chat model's answers and replies, and the data sets that it writes."""

from stereoviz.ui import chat, chrome

with chrome.page("Chat", "How does a chat model behave when it is prompted?"):
    chat.page()
