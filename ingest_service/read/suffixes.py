"""What a file's name says. Its content decides how it is read, but only a name can tell code from prose."""

from pathlib import PurePath

DECKS = (".pdf", ".pptx", ".ppsx", ".pptm", ".ppt", ".pps", ".odp")
DOCUMENTS = (
    *(".ipynb", ".md", ".markdown", ".qmd", ".rmd", ".docx", ".odt", ".doc", ".rtf"),
    *(".html", ".htm", ".rst", ".adoc", ".txt"),
)
TABLES = (".csv", ".tsv")
RECORDINGS = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".flv", ".wmv"),
    *(".m4a", ".mp3", ".wav", ".flac", ".ogg", ".opus", ".aac", ".wma", ".aiff"),
)
TRANSCRIPTS = (".vtt", ".srt")
_LANGUAGES = """
    ada:adb,ads asm:asm,s bash:sh,bash bibtex:bib c:c,h clojure:clj cmake:cmake cpp:cpp,cc,cxx,hpp,hh
    csharp:cs css:css cuda:cu dart:dart dockerfile:dockerfile elixir:ex,exs erlang:erl fortran:f,f90
    fsharp:fs go:go groovy:groovy,gradle haskell:hs java:java javascript:js,mjs,jsx julia:jl kotlin:kt,kts
    latex:tex,sty,cls lean:lean lisp:lisp,el lua:lua makefile:makefile,mk matlab:m ocaml:ml,mli pascal:pas
    perl:pl,pm php:php powershell:ps1 protobuf:proto python:py,pyi r:r ruby:rb rust:rs scala:scala
    scheme:scm,rkt sql:sql swift:swift toml:toml typescript:ts,tsx verilog:v,sv vhdl:vhd,vhdl yaml:yaml,yml
"""
CODE = {
    f".{suffix}": language
    for language, suffixes in (entry.split(":") for entry in _LANGUAGES.split())
    for suffix in suffixes.split(",")
}


def code_language(name: str) -> str:
    """Return the language of the source code that has this name, or nothing."""
    path = PurePath(name.lower())
    return CODE.get(path.suffix or f".{path.name}" * path.name.endswith("file"), "")
