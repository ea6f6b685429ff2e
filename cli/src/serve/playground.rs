//! The playground's files, built into the binary.

use axum::Router;
use axum::http::header;
use axum::routing::get;

const SCRIPT: &str = "text/javascript; charset=utf-8";

/// Each file's path, media type and content.
const FILES: &[(&str, &str, &str)] = &[
    ("/", "text/html; charset=utf-8", include_str!("playground/index.html")),
    ("/style.css", "text/css; charset=utf-8", include_str!("playground/style.css")),
    ("/icon.svg", "image/svg+xml", include_str!("playground/icon.svg")),
    ("/dom.js", SCRIPT, include_str!("playground/dom.js")),
    ("/forms.js", SCRIPT, include_str!("playground/forms.js")),
    ("/gateway.js", SCRIPT, include_str!("playground/gateway.js")),
    ("/main.js", SCRIPT, include_str!("playground/main.js")),
    ("/presets.js", SCRIPT, include_str!("playground/presets.js")),
    ("/result.js", SCRIPT, include_str!("playground/result.js")),
];

/// Only these files run, no other page may frame this one, and the browser refuses to parse any string as HTML.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
                      require-trusted-types-for 'script'; trusted-types 'none'";

pub(super) fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    FILES.iter().fold(Router::new(), |routes, &(path, media_type, content)| {
        let headers = [
            (header::CONTENT_TYPE, media_type),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::CACHE_CONTROL, "no-cache"),
        ];
        routes.route(path, get((headers, content)))
    })
}

pub(super) fn serves(path: &str) -> bool {
    FILES.iter().any(|&(known, ..)| known == path)
}
