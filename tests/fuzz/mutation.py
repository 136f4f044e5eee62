"""Small random changes to valid JSON and text."""

import copy
import json

NUMBERS = [0, -1, 1, 2, 0.5, 255, 65_536, 2**31 - 1, 2**32 - 1, 2**63 - 1, -(2**63), 2**64]
NUMBERS += [1e-320, 3e38, 1e308, -1e308]
PIECES = [*"\\\"'()[]{}*?~^:/|&+-<>=!.,#@$% \n\0", "é", "还", "🎣", "İ", "\u0301", "\u200d"]
PIECES += ["||", "..", " AND ", " TO ", "9" * 20, "2147483647", "1e999", "NaN", "now", "\\u"]
VALUES = [None, True, False, "", "*", [], {}, [[]], [None], "_id", "_source", "_score"]


def parts(value):
    """Each list and object within `value`, with each of its keys."""
    keys = value if isinstance(value, dict) else range(len(value))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from parts(value[key])


def mutate_text(rng, text):
    start = rng.randint(0, len(text))
    end = min(len(text), start + rng.choice([0, 0, 1, 1, 4, 1000]))
    middle = rng.choice(["", text[start:end] * rng.choice([2, 40]), *rng.sample(PIECES, 4)])
    return text[:start] + middle + text[end:]


def mutate(rng, seed, donors):
    """`seed` with one to three changes, some of which borrow a part of one of `donors`."""
    value = copy.deepcopy(seed)
    for _ in range(rng.choice([1, 1, 2, 3])):
        if not (places := list(parts(value))):
            break
        holder, key = rng.choice(places)
        old, kind = holder[key], rng.random()
        donor, donor_key = rng.choice(list(parts(rng.choice(donors))))
        borrowed = copy.deepcopy(donor[donor_key])
        if kind < 0.55 and isinstance(old, str):
            holder[key] = mutate_text(rng, old)
        elif kind < 0.55 and isinstance(old, int | float):
            holder[key] = not old if isinstance(old, bool) else rng.choice(NUMBERS)
        elif kind < 0.65:
            holder[key] = copy.deepcopy(rng.choice(VALUES + NUMBERS))
        elif kind < 0.75:
            holder[key] = borrowed
        elif kind < 0.82:
            del holder[key]
        elif isinstance(holder, list):
            holder.append(rng.choice([borrowed, copy.deepcopy(old)]))
        elif kind < 0.9:
            holder[str(donor_key)] = borrowed
        else:
            holder[rng.choice([mutate_text(rng, key), str(donor_key)])] = holder.pop(key)
    return value


def damage(rng, value):
    """As JSON that may no longer be JSON, or UTF-8."""
    data = mutate_text(rng, json.dumps(value, ensure_ascii=rng.random() < 0.5)).encode()
    cut = rng.randint(0, len(data))
    return rng.choice([data, data, data[:cut] + b"\xff" + data[cut:], data[:cut] + data[cut + 1 :]])
