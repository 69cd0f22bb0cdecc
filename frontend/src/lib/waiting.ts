const IN_LINE = /^Every slot for |^The next training needs more cores/;

/** Of the server's reasons why jobs wait. Waiting for one's turn is no cause for alarm. */
export const waitingTone = (reasons: readonly string[]) =>
  reasons.every((reason) => IN_LINE.test(reason)) ? "info" : "warn";
