"""What every page is made of: one stylesheet, a few classic scripts, graph layout and a server.

A view is a `pages.Page`, which is a title and the view's own scripts and styles. They load after
the shared ones and build the body. The same page is served, embedded or saved:

    PAGE = Page("Passes", (HERE / "passes.css", HERE / "passes.js"))

    routes = server.routes(PAGE, {"/api/runs": lambda request: ["static", "dynamic"]})
    server.serve(routes, port)          # blocks; `with server.Server(routes) as s: s.url` does not
    PAGE.standalone(data)               # one HTML file that opens from file://
    PAGE.html(data), PAGE.assets()      # a static site: many pages that share `static/`

`routes` is also what a TensorBoard plugin's `get_plugin_apps` returns, and its page is at
`/index.html`. Pages have no inline script and only relative URLs.

`layout.lay_out` places a graph with Graphviz, and `ec.graph` draws the result.

The scripts in `static/` add to one global, `ec`, and each begins with how to use it. Start with
view.js: a page is one function from the URL's state to its content.

    dom.js       ec.h, ec.svg, ec.fill    elements, in which a string is always text
                 ec.header, ec.data       the top bar; a saved page's data
                 ec.distinct              names that tell twins apart in a link
    state.js     ec.state                 the page's state, kept in the URL's hash
    view.js      ec.view, ec.keep         draws that state, writes in defaults, says unknown names
    place.js     ec.keepPlace             focus and scrolling, kept through a redraw
    server.js    ec.ask, ec.follow        JSON routes; fresh data; a server that has gone
    controls.js  ec.link, ec.tabs, ec.select, ec.checkbox, ec.search, ec.list
    table.js     ec.table                 a sortable table of any length
    keys.js      ec.keys                  keys that need no click first; one Tab stop for a list
    tooltip.js   ec.tooltip               on hover and on focus
    panzoom.js   ec.panZoom               by mouse, touch and keyboard
    graph.js     ec.graph                 a laid-out graph whose nodes can be selected

`static/everycall.css` lists its colours and classes at the top. In tests, the `page` fixture
fails on an exception, a console error or an outside request.
"""
