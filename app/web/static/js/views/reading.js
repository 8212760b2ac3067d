// What a user can say about a file that is not understood by itself.
import { field, h, options } from "../dom.js";

/** A folded box of fields, and a function that gives their values as a query. */
export function readingOptions() {
  const zones = Intl.supportedValuesOf("timeZone").map((zone) => [zone, zone]);
  const timezone = h("select", options([["", "As the file says"], ...zones]));
  const columns = h("input", { placeholder: '{"lat": "Y", "lon": "X", "rsrp": "Level"}', spellcheck: false });
  const fields = [field("Time zone, for local times", timezone), field("Columns, for unusual headers", columns)];
  return {
    box: h("details", h("summary", "Reading options"), h("div.stack", fields)),
    query: () => ({ timezone: timezone.value, columns: columns.value.trim() }),
  };
}
