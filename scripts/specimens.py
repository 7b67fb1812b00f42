"""Draws identity documents of fictitious holders, and photographs them badly. Drawing needs Debian's fonts-ocr-b."""

import io
import math
import random

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from melmastoon_core.capabilities.vision_id_ocr.mrz import check_digit

OCR_B = "OCRB.otf"


def zone(layout, state, surname, given_names, number, birth, expiry, sex, optional=""):
    """The lines of a zone. Dates are ISO."""

    def checked(text):
        return text + check_digit(text)

    state = state.ljust(3, "<")
    name = f"{surname}  {given_names}".replace(" ", "<")
    born, expires = (checked(day.replace("-", "")[2:]) for day in (birth, expiry))
    if len(number) > 9:
        number, optional = number[:9] + "<", checked(number)[9:]
    else:
        number = checked(number.ljust(9, "<"))
    if layout == "TD1":
        first = f"I<{state}{number}{optional}".ljust(30, "<")
        second = f"{born}{sex}{expires}{state}".ljust(29, "<")
        return [first, second + check_digit(first[5:] + born + expires + second[18:]), name.ljust(30, "<")]
    code, width = {"TD2": ("I", 36), "TD3": ("P", 44), "MRV-A": ("V", 44), "MRV-B": ("V", 36)}[layout]
    optional = checked(optional.ljust(14, "<")) if layout == "TD3" else optional.ljust(width - 28 - (code == "I"), "<")
    composite = "" if code == "V" else check_digit(number + born + expires + optional)
    return [f"{code}<{state}{name}".ljust(width, "<"), f"{number}{state}{born}{sex}{expires}{optional}{composite}"]


def at_pitch(pitch, font=OCR_B):
    face = ImageFont.truetype(font, 100)
    return face.font_variant(size=100 * pitch / face.getlength("0"))


def document(lines, pitch=16, *, patterned=False, font=OCR_B):
    """A page with a portrait, some print and the zone. `pitch` is the pixels from one character to the next."""
    width = (len(lines[0]) + 4) * pitch
    height = round(width * 0.66)
    page = Image.new("RGB", (width, height), (236, 232, 218) if patterned else "white")
    draw = ImageDraw.Draw(page)
    for row in range(0, height if patterned else 0, pitch // 2):
        wave = [(x, row + pitch * math.sin(x / pitch / 2 + row)) for x in range(0, width, 4)]
        draw.line(wave, (190, 205, 225) if row % 3 else (228, 180, 180))
    draw.rectangle((2 * pitch, 4 * pitch, width * 0.26, height * 0.58), (150, 150, 150))
    printed = ImageFont.load_default(pitch * 1.1)
    for row, text in enumerate(("SPECIMEN", "Not a valid document", "The holder is fictitious")):
        draw.text((width * 0.32, (3 + 2.4 * row) * pitch), text, (40, 40, 40), printed)
    face = at_pitch(pitch, font)
    spacing = pitch * (1.67 if len(lines) == 3 else 2.4)
    for row, line in enumerate(reversed(lines)):
        for column, character in enumerate(line):
            draw.text(((column + 2) * pitch, height - 1.5 * pitch - row * spacing), character, 0, face, anchor="ls")
    return page


def photographed(page, *, angle=0, tilt=0, fill=0.8, side=1200, blur=0, noise=0, shadow=0, seed=0):
    """The page on a desk. `tilt` moves each corner by up to that share of the page; `fill` is its share of `side`."""
    chance = random.Random(seed)
    scale = side * fill / math.hypot(*page.size)
    page = page.convert("RGB").resize((round(page.width * scale), round(page.height * scale)), Image.Resampling.LANCZOS)
    corners = np.float32([(0, 0), (page.width, 0), page.size, (0, page.height)])
    moved = corners + [[chance.uniform(-tilt, tilt) * size for size in page.size] for _ in corners]
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    placed = (moved - corners[2] / 2) @ np.array([[cos, sin], [-sin, cos]]) + side / 2
    warp = cv2.getPerspectiveTransform(corners, np.float32(placed))
    desk = tuple(chance.randint(40, 200) for _ in "RGB")
    pixels = cv2.warpPerspective(np.asarray(page), warp, (side, side), flags=cv2.INTER_CUBIC, borderValue=desk)
    pixels = np.asarray(Image.fromarray(pixels).filter(ImageFilter.GaussianBlur(blur)), np.float32)
    pixels = pixels * (1 - shadow / (1 + np.exp(np.linspace(-12, 12, side))))[:, None]
    pixels = pixels + np.random.default_rng(seed).normal(0, noise, (side, side, 1))
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def saved(image, kind="JPEG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()
