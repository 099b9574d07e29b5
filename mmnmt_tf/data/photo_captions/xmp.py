"""Reads and extends XMP, the XML that photos and their sidecars hold."""

from collections.abc import Sequence
from typing import Any

from lxml import etree

from mmnmt_tf.errors import InputError
from mmnmt_tf.outputs import xml_characters

_NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "mmnmt": "urn:mmnmt:xmp:1/",
}
_RDF = f"{{{_NAMESPACES['rdf']}}}"
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_DEFAULT = "x-default"
# Programs built on Exiv2 lose all keywords if one names its language. So a list of our own says which we have added.
_ADDED = "added keywords"
_PROPERTIES = {"caption": "dc:description", "title": "dc:title", "keywords": "dc:subject", _ADDED: "mmnmt:keywords"}
_EMPTY = f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{_NAMESPACES["rdf"]}"/></x:xmpmeta>'.encode()

Element = Any  # lxml has no types of its own


class Xmp:
    """A `field` is "caption", "title" or "keywords". `origin` names the XMP in errors."""

    def __init__(self, content: bytes | None, origin: str) -> None:
        parser = etree.XMLParser(resolve_entities=False, no_network=True)
        fix = "Write it again with the program that made it"
        try:
            self._tree = etree.fromstring(_EMPTY if content is None else content, parser).getroottree()
        except etree.XMLSyntaxError as error:
            raise InputError(f"{origin} is not whole XML ({error.msg}). {fix}.") from None
        self._rdf: Element = next(self._tree.iter(f"{_RDF}RDF"), None)
        if self._rdf is None or self._tree.docinfo.doctype:
            raise InputError(f"{origin} is XML, but not XMP. {fix}.")

    def texts(self, field: str, language: str) -> list[str]:
        """Those in this language, or else those that name none."""
        items = self._items(field)
        own = [text for tag, text in items if tag.split("-")[0] == language.lower()]
        unmarked = [text for tag, text in items if tag == _DEFAULT]
        if field != "keywords":
            return (own or unmarked)[:1]
        added = {text for _, text in self._items(_ADDED)}
        return [text for text in [*unmarked, *own] if text not in added]

    def has(self, field: str, language: str) -> bool:
        items = self._items(_ADDED if field == "keywords" else field)
        return any(language.lower() in (tag, tag.split("-")[0]) for tag, _ in items)

    def add(self, field: str, originals: Sequence[str], translations: Sequence[str], language: str) -> None:
        """A sidecar hides the photo's own text in most programs, so an empty field gets the originals too."""
        if not self._items(field):
            self._append(field, originals, _DEFAULT)
        if field == "keywords":
            present = {text for _, text in self._items(field)}
            new = [text for text in translations if text not in present]
            self._append(field, new, _DEFAULT)
            self._append(_ADDED, new, language)
        else:
            self._append(field, translations, language)

    def content(self) -> bytes:
        return etree.tostring(self._tree, encoding="utf-8") + b"\n"

    def _append(self, field: str, texts: Sequence[str], tag: str) -> None:
        for text in texts:
            container = self._container(field)
            for blank in container.xpath("*[@xml:lang = $tag and not(normalize-space())]", tag=tag):
                container.remove(blank)  # a language may stand only once
            _append_item(container, text, tag)

    def _found(self, field: str) -> list[Any]:
        """The property's elements, and the values of its short form, an attribute."""
        name = _PROPERTIES[field]
        return self._rdf.xpath(f"rdf:Description/{name} | rdf:Description/@{name}", namespaces=_NAMESPACES)

    def _items(self, field: str) -> list[tuple[str, str]]:
        """Each language and text that is not blank."""
        items = []
        for found in self._found(field):
            if isinstance(found, str):
                items.append((_DEFAULT, str(found)))
            else:
                elements = found.findall(f"*/{_RDF}li") or [found]
                items += [(each.get(_LANGUAGE, _DEFAULT).lower(), each.xpath("string()")) for each in elements]
        return [(tag, text) for tag, text in items if text.strip()]

    def _container(self, field: str) -> Element:
        """The property's list of items. A property that is only a text becomes such a list."""
        prefix, local_name = _PROPERTIES[field].split(":")
        name, items = etree.QName(_NAMESPACES[prefix], local_name), self._items(field)
        for found in self._found(field):
            if isinstance(found, str):
                del found.getparent().attrib[name]  # type: ignore[attr-defined]
            elif (container := found.find(f"{_RDF}*")) is not None:
                return container
            else:
                found.getparent().remove(found)
        if (description := self._rdf.find(f"{_RDF}Description")) is None:
            description = etree.SubElement(self._rdf, f"{_RDF}Description", {f"{_RDF}about": ""})
        element = etree.SubElement(description, name, nsmap={prefix: _NAMESPACES[prefix]})
        container = etree.SubElement(element, _RDF + ("Bag" if field in ("keywords", _ADDED) else "Alt"))
        for tag, text in items:
            _append_item(container, text, tag)
        return container


def _append_item(container: Element, text: str, tag: str) -> None:
    is_plain = tag == _DEFAULT and container.tag != f"{_RDF}Alt"  # only alternatives have a default
    etree.SubElement(container, f"{_RDF}li", {} if is_plain else {_LANGUAGE: tag}).text = xml_characters(text)
