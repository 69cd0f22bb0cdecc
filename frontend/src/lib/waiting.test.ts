import { expect, test } from "vitest";
import { waitingTone } from "./waiting";

test("only a wait that needs someone's help is a warning", () => {
  const busy = "Every slot for trainings is busy.";
  const cores = "The next training needs more cores than the running ones leave free.";
  expect(waitingTone([busy, cores])).toBe("info");
  expect(waitingTone([busy, "The broker is down. Jobs start again when it is back."])).toBe("warn");
});
