// Reads a form's fields, and points at the one that is wrong.

import { ApiError } from "../lib/api.js";
import { explain } from "../lib/dom.js";
import { plainly } from "../lib/format.js";
/** @import { Field } from "./fields.js" */

/** @typedef {Record<string, any>} Values */

/** Throws as the API would for a bad field. @param {Field[]} fields @returns {Values} */
export function readValues(fields) {
  return Object.fromEntries(fields.map(({ name, control, read }) => {
    control.ariaInvalid = null;
    try {
      return [name, read()];
    } catch (error) {
      throw new ApiError(422, { field: name, detail: `${name}: ${explain(error)}` });
    }
  }));
}

/**
 * Returns a function that lists the fields that have been edited. One that is typed back to what it
 * showed counts, since the server may by now have something else.
 * @param {Field[]} fields
 */
export function watchEdits(fields) {
  /** @type {Set<Field>} */
  const edited = new Set();
  for (const field of fields) {
    for (const type of ["input", "change"]) field.element.addEventListener(type, () => edited.add(field));
  }
  return () => [...edited];
}

/** Marks the field at fault, if any, and says what went wrong. @param {unknown} error @param {Field[]} fields */
export function blame(error, fields) {
  if (!(error instanceof ApiError)) return explain(error);
  const byName = new Map(fields.flatMap((field) => [field.name, ...(field.alsoSentAs ?? [])].map((name) => [name, field])));
  const field = byName.get(error.field?.split(/[.[]/)[0] ?? "");
  if (field) {
    field.control.ariaInvalid = "true";
    field.control.focus();
  }
  return plainly(error, Object.fromEntries([...byName].map(([name, { label }]) => [name, label])));
}
