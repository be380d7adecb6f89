// Users' words reach the page only through textContent.
const byId = (id) => document.getElementById(id);
const config = { responsive: true, displayModeBar: false };

function element(tag, text) {
  const made = document.createElement(tag);
  made.textContent = text;
  return made;
}

async function unpacked() {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function show(people, row) {
  const count = people.decisions[row];
  const final = people.figures.map(([effect, reach]) => [effect[row], reach[row]]);
  const inUnits = ([effect, reach], term) => [effect - reach, effect + reach, effect].map((x) => x * people.steps[term]);
  byId("who").textContent = people.ids[row];
  byId("about").textContent = `${count.toLocaleString("en")} decisions. Kind ${people.kinds[row]}.`;
  byId("effects").replaceChildren(
    ...final.map((figures, term) => {
      const digits = Math.min(20, Math.max(0, -Math.floor(Math.log10(3 * people.steps[term]))));
      const [low, high, effect] = inUnits(figures, term).map((x) => x.toFixed(digits));
      const line = document.createElement("tr");
      line.append(element("td", data.names[term]), element("td", effect), element("td", `${low} to ${high}`));
      return line;
    }),
  );
  const track = people.tracks[row];
  byId("untracked").hidden = Boolean(track);
  byId("person").hidden = !track;
  if (!track) return;
  const seen = people.moments.filter((moment) => moment < count);
  const beliefs = [...track.slice(0, seen.length), final];
  const plot = structuredClone(data.person);
  plot.data.forEach((trace, place) => {
    const term = Math.floor(place / 3);
    trace.x = [...seen, count];
    trace.y = beliefs.map((belief) => inUnits(belief[term], term)[place % 3]);
  });
  Plotly.newPlot("person", plot.data, plot.layout, config);
}

function search(people) {
  const wanted = byId("search").value.trim().toLowerCase();
  const ids = people.lowered;
  const rows = new Set(ids.includes(wanted) ? [ids.indexOf(wanted)] : []);
  for (let row = 0; row < ids.length && rows.size < 8; row++) if (ids[row].includes(wanted)) rows.add(row);
  const buttons = [...rows].map((row) => Object.assign(element("button", people.ids[row]), { onclick: () => show(people, row) }));
  byId("matches").replaceChildren(...(rows.size ? buttons : [element("p", "No id matches.")]));
  if (rows.size) show(people, [...rows][0]);
}

async function start() {
  await Promise.all(Object.entries(data.plots).map(([id, plot]) => Plotly.newPlot(id, plot.data, plot.layout, config)));
  const people = await unpacked();
  let place = 0;
  const places = people.places.map((gap) => (place += gap));
  people.lowered = people.ids.map((id) => id.toLowerCase());
  byId("search").oninput = () => search(people);
  byId("people").on("plotly_click", ({ points }) => {
    const row = places.indexOf(points[0].customdata);
    if (row < 0) return;
    show(people, row);
    byId("who").scrollIntoView({ behavior: "smooth" });
  });
  search(people);
  document.body.dataset.ready = "yes";
}

start();
