// The database's clock, which is the one that opens sales and ends holds.

let aheadMs = 0;

/** @param {string} serverTime */
export function setClock(serverTime) {
  aheadMs = Date.parse(serverTime) - Date.now();
}

export function now() {
  return Date.now() + aheadMs;
}
