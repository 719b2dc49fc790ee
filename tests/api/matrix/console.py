from tests.support.matrix import PUBLIC, Entry, nothing

ENTRIES = [
    Entry("GET", "/console", PUBLIC, nothing),
    Entry("GET", "/console/{name:path}", PUBLIC, send=lambda credential, _: credential.call("GET", "/console/main.js")),
]
