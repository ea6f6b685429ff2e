//! A streamed call ends as the plain one does, and tells the truth on the way.

use fastrand::Rng;
use futures_lite::future::block_on;
use serde_json::{Value, json};
use structured_core::provider::{Chunk, ChunkStream, Fault, Profile, ProviderError, Reply, ReplyFuture, Request, Stop};
use structured_core::testing::Scripted;
use structured_core::{
    Delta, Deltas, Dialect, Ending, Error, ErrorKind, Event, Outcome, Provider, Segment, Stream, StructuredOutput,
};
use structured_tests::generate;
use structured_tests::types::{self, Collections, Internal, Level, Page, Ticket};

/// Every event but progress, in words, and the end.
fn drain<T, E: Ending<T>, I: serde::Serialize>(
    mut stream: Stream<'_, T, E, I>,
) -> (Vec<String>, Result<E::Output, Error>) {
    let mut events = Vec::new();
    block_on(async {
        loop {
            match stream.next().await.expect("no end was told") {
                Event::Item { index, value } => events.push(format!("{index}: {}", json!(value))),
                Event::Restart => events.push("restart".into()),
                Event::End(result) => return (events, result),
                _ => {}
            }
        }
    })
}

/// Follows the progress by deltas, checking that they rebuild each partial value. Gives the last one, and the end.
fn follow<T, E: Ending<T>>(mut stream: Stream<'_, T, E>) -> (Option<Value>, Result<E::Output, Error>) {
    let (mut deltas, mut shown) = (Deltas::default(), None);
    block_on(async {
        loop {
            match stream.next().await.expect("no end was told") {
                Event::Progress(partial) => {
                    deltas.update(&partial).into_iter().for_each(|delta| apply(shown.get_or_insert_default(), delta));
                    assert_eq!(shown, Some(partial.to_value()));
                    assert_eq!(partial.item_count(), partial.items().count());
                }
                Event::Restart => shown = None,
                Event::End(result) => return (shown, result),
                _ => {}
            }
        }
    })
}

fn apply(root: &mut Value, delta: Delta) {
    let (Delta::Set { path, .. } | Delta::Append { path, .. }) = &delta else { panic!("{delta:?}") };
    let target = path.segments().iter().fold(root, |value, segment| match segment {
        Segment::Index(index) => {
            let items = value.as_array_mut().unwrap();
            items.resize(items.len().max(index + 1), Value::Null);
            &mut items[*index]
        }
        Segment::Field(key) => &mut value[&**key],
        Segment::Key(key) => &mut value[key],
    });
    match delta {
        Delta::Set { value, .. } => *target = value,
        Delta::Append { text, .. } => *target = format!("{}{text}", target.as_str().unwrap()).into(),
        _ => unreachable!(),
    }
}

#[test]
fn streamed_and_whole_replies_end_the_same_and_no_acceptable_reply_is_aborted() {
    let (mut rng, mut accepted, mut aborted) = (Rng::with_seed(5), 0, 0);
    for sample in types::samples() {
        for round in 0..500 {
            let dialect = *generate::pick(&mut rng, &[Dialect::JSON_SCHEMA, Dialect::OPENAI, Dialect::LLAMA_CPP]);
            let mut wire =
                sample.contract.lower(&dialect).unwrap().encode(generate::pick(&mut rng, &sample.values)).unwrap();
            (0..round % 3).for_each(|_| generate::mutate(&mut rng, &mut wire));
            let mut reply = generate::text(&mut rng, &wire);
            if rng.u8(..8) == 0 {
                reply = generate::damage(&mut rng, &reply);
            }
            if rng.bool() {
                reply = generate::reply(&mut rng, &reply);
            }

            let provider = Scripted::new([&*reply; 3]).dialect(dialect).chunk_bytes(rng.usize(1..12));
            let call = || sample.contract.complete(&provider, "x").max_attempts(1);
            let told = |result: Result<Value, Error>| result.map_err(|error| error.issues().to_vec());
            let whole = told(block_on(call().into_future()));
            assert_eq!(told(follow(call().early_abort(false).stream()).1), whole, "{reply}");
            let (shown, watched) = follow(call().stream());
            aborted += usize::from(watched.as_ref().is_err_and(|error| error.report().attempts()[0].aborted));
            assert_eq!(watched.ok(), whole.clone().ok(), "{reply}");
            if let (Ok(value), Some(shown)) = (&whole, shown) {
                accepted += 1;
                assert_eq!(&sample.contract.from_json(&shown.to_string()).unwrap(), value, "{reply}");
            }
        }
    }
    assert!(accepted > 1500 && aborted > 1500, "{accepted} accepted, {aborted} aborted");
}

fn partial_of<T: StructuredOutput>(text: &str) -> Value {
    let mut reader = T::reader().early_abort(true);
    reader.push(text.as_bytes()).unwrap();
    reader.partial().to_value()
}

#[test]
fn unfinished_numbers_enum_values_keys_and_escapes_are_held_back() {
    assert_eq!(partial_of::<Ticket>(r#"{"amountCents":12"#), json!({}));
    assert_eq!(partial_of::<Ticket>(r#"{"amountCents":12,"level":"hi"#), json!({ "amountCents": 12 }));
    assert_eq!(partial_of::<Ticket>(r#"{"level":"high","summ"#), json!({ "level": "high" }));
    assert_eq!(partial_of::<Ticket>(r#"{"summary":"a\n\ud83d\ude"#), json!({ "summary": "a\n" }));
    assert_eq!(partial_of::<Internal>(r#"{"kind":"circ"#), json!({}));
}

#[test]
fn a_view_says_what_is_finished_and_what_was_added() {
    let mut reader = Ticket::reader();
    reader.push(br#"{"level":"low","summary":"No re"#).unwrap();
    reader.push(b"fu").unwrap();
    let partial = reader.partial();
    assert_eq!((partial.added_text(), partial.get("summary").unwrap().as_str()), ("fu", Some("No refu")));
    assert_eq!(
        partial.entries().map(|(key, value)| (key, value.is_finished())).collect::<Vec<_>>(),
        [("level", true), ("summary", false)]
    );
    reader.push(br#"nd","#).unwrap();
    assert_eq!(
        (reader.partial().get("summary").unwrap().added_text(), reader.partial().get("level").unwrap().added_text()),
        ("nd", "")
    );
}

#[test]
fn a_snapshot_is_typed_all_the_way_down() {
    let mut reader = Page::<Internal>::reader();
    reader
        .push(br#"{"next":null,"items":[{"kind":"circle","radius":2},{"kind":"boxed","width":1,"label":"te"#)
        .unwrap();
    let page = reader.partial().snapshot().unwrap();
    assert!(matches!(page.next, Some(None)));
    assert_eq!(
        format!("{:?}", &page.items.as_ref().unwrap()[..]),
        r#"[Circle { radius: Some(2) }, Boxed(Some(Size { width: Some(1), height: None, label: Some(Some("te")) }))]"#
    );

    let mut reader = Ticket::reader();
    reader.push(br#"{"level":"high","#).unwrap();
    assert_eq!(reader.partial().snapshot().unwrap().level, Some(Level::High));
}

#[test]
fn a_certain_violation_drops_the_reply_and_starts_the_repair() {
    let good = r#"{"summary":"a","level":"low","amountCents":null}"#;
    let tail = "x".repeat(5000);
    for (start, issue) in [
        (r#"{"owner":""#, "unknown_field"),
        (r#"{"amountCents":""#, "invalid_type"),
        (r#"{"summary":""#, "invalid_length"),
        (r#"{"level":"l"#, "invalid_enum"),
        (r#"{"level":"low","level":""#, "duplicate_field"),
        (r#"{"level" ""#, "invalid_json"),
    ] {
        let provider = Scripted::new([format!("{start}{tail}\"}}"), good.into()]);
        let (_, report) = follow(Ticket::complete(&provider, "x").with_report().stream()).1.unwrap();
        let first = &report.attempts()[0];
        assert_eq!((first.issues[0].code, first.aborted, first.usage_complete), (issue, true, false));
        assert!(provider.streamed_bytes() < 100 && provider.requests()[1].messages[2].content == first.raw, "{start}");
    }
    for endless in [format!("{{\"amountCents\":{}", " \n".repeat(50_000)), format!("{good}{}", "\n".repeat(100_000))] {
        let provider = Scripted::new([endless]);
        assert!(
            follow(Ticket::complete(&provider, "x").max_attempts(1).stream()).1.is_err()
                && provider.streamed_bytes() < 5000
        );
    }
    assert!(Collections::reader().early_abort(true).push(br#"{"digits":[1,2,3,4,"#).is_err());
}

#[test]
fn a_prefix_that_is_too_short_so_far_is_no_issue() {
    let contract = structured_core::Contract::from_schema(
        json!({ "properties": { "city": { "minLength": 4, "pattern": "o$" } } }),
    )
    .unwrap();
    let mut reader = contract.reader().early_abort(true);
    [r#"{"city":"Os"#, r#"lo"}"#].iter().for_each(|piece| reader.push(piece.as_bytes()).unwrap());
    assert_eq!(reader.finish().unwrap(), json!({ "city": "Oslo" }));
}

#[test]
fn items_arrive_checked_as_they_close_and_again_only_after_a_restart() {
    let ticket =
        |summary| json!({ "summary": summary, "level": "low", "amountCents": null, "chip": null, "tries": null });
    let replies = [json!([ticket(" a "), ticket(""), ticket("c")]), json!([ticket("d"), ticket("e")])]
        .map(|items| json!({ "items": items, "next": null }).to_string());
    for abort in [true, false] {
        let provider = Scripted::new(replies.clone()).dialect(Dialect::OPENAI);
        let (events, page) =
            drain(Page::<Ticket>::complete(&provider, "x").early_abort(abort).stream().items::<Ticket>(&["items"]));
        let events: Vec<_> = events.iter().map(|event| event.split(',').next().unwrap()).collect();
        assert_eq!(events, [r#"0: {"summary":"a""#, "restart", r#"0: {"summary":"d""#, r#"1: {"summary":"e""#]);
        assert_eq!(page.unwrap().items.len(), 2);
    }

    let provider = Scripted::new([json!(vec!["low"; 500]).to_string()]);
    let mut stream = Vec::<Level>::complete(&provider, "x").stream().items::<Level>(&[]);
    while !matches!(block_on(stream.next()), Some(Event::Item { .. })) {}
    assert!(provider.streamed_bytes() < 20);
}

#[test]
fn items_wait_for_a_rule_on_their_lists_field() {
    #[derive(serde::Deserialize, StructuredOutput)]
    struct Odds {
        #[structured(rule = |n: &u8| n % 2 == 1)]
        numbers: Vec<u8>,
    }
    let provider = Scripted::new([r#"{"numbers":[1,2]}"#, r#"{"numbers":[1,3]}"#]).chunk_bytes(1);
    let items = || drain(Odds::complete(&provider, "x").stream().items::<u8>(&["numbers"])).0;
    assert_eq!([items(), items()], [vec![], vec!["0: 1", "1: 3"]]);
}

#[test]
fn items_of_the_wrong_place_or_type_are_an_error() {
    let provider = Scripted::new([r#"{"items":["low"]}"#]);
    let stream = || Page::<Level>::complete(&provider, "x").stream();
    assert_eq!(drain(stream().items::<Level>(&["rows"])).1.unwrap_err().kind(), ErrorKind::Configuration);
    assert!(provider.requests().is_empty());
    assert_eq!(drain(stream().items::<u8>(&["items"])).1.unwrap_err().kind(), ErrorKind::Configuration);
}

#[test]
fn a_value_that_must_be_authorized_is_not_shown_before_that() {
    let provider = Scripted::new(["[1,2]"; 3]).chunk_bytes(1);
    let stream = |allowed: bool| Vec::<u8>::complete(&provider, "x").authorize_value(move |_| allowed).stream();
    assert_eq!(follow(stream(true)).0, None);
    assert_eq!(drain(stream(false).items::<u8>(&[])).0, crate::NONE);
    assert_eq!(drain(stream(true).items::<u8>(&[])).0, ["0: 1", "1: 2"]);
}

/// Streams exactly these chunks, and then ends or stalls.
struct Chunks(Profile, Vec<Result<Chunk, ProviderError>>, bool);

impl Provider for Chunks {
    fn profile(&self) -> &Profile {
        &self.0
    }

    fn send(&self, _: Request) -> ReplyFuture<'_> {
        unreachable!("only streamed")
    }

    fn stream(&self, _: Request) -> ChunkStream<'_> {
        use futures_lite::{StreamExt, stream};
        Box::pin(stream::iter(self.1.clone()).chain(stream::pending().take(usize::from(self.2))))
    }
}

#[test]
fn valid_json_is_not_a_value_until_the_provider_says_that_it_is_complete() {
    let end = |stop| Some(Ok(Chunk::End(Reply::new(stop, "[1]"))));
    for (last, stalls, kind) in [
        (end(Stop::Refused), false, ErrorKind::Refused),
        (end(Stop::Truncated), false, ErrorKind::Truncated),
        (Some(Err(ProviderError::new(Fault::Unavailable, "overloaded"))), false, ErrorKind::Provider),
        (None, false, ErrorKind::Provider),
        (None, true, ErrorKind::Timeout),
    ] {
        let provider = Chunks(
            Profile::new("chunks", "model"),
            [Ok(Chunk::Text("[1]".into()))].into_iter().chain(last).collect(),
            stalls,
        );
        let timeout = std::time::Duration::from_millis(if stalls { 30 } else { 60_000 });
        let outcome = follow(Vec::<u8>::complete(&provider, "x").max_retries(0).timeout(timeout).fallback(()).stream())
            .1
            .unwrap();
        assert!(matches!(outcome, Outcome::Degraded { cause, .. } if cause.kind() == kind), "{kind}");
    }
}

#[test]
fn the_final_text_counts_when_it_does_not_continue_the_chunks() {
    let chunks = vec![Ok(Chunk::Text("Let me see: [1]".into())), Ok(Chunk::End(Reply::new(Stop::Complete, "[2]")))];
    let (events, list) = drain(
        Vec::<u8>::complete(&Chunks(Profile::new("chunks", "model"), chunks, false), "x").stream().items::<u8>(&[]),
    );
    assert_eq!((events, list.unwrap()), (vec!["0: 1".into(), "restart".into(), "0: 2".into()], vec![2]));
}
