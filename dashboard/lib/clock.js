// The database's clock, which is the one that opens sales, ends holds and dates a stocktake.

const READINGS_KEPT = 5;

/** @type {number[]} How far it was ahead of this page's own timer, at each of the last polls. */
let leads = [];

/** @param {string} serverTime */
export function setClock(serverTime) {
  leads = [Date.parse(serverTime) - performance.now(), ...leads].slice(0, READINGS_KEPT);
}

/** A reading is late by the time that its answer took, so the one furthest ahead is the truest. */
export function now() {
  return leads.length > 0 ? performance.now() + Math.max(...leads) : Date.now();
}
