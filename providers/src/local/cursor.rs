//! Where in its JSON a reply has got to.

/// The objects that are open at the end of a reply, and the string if one is.
pub(super) struct Cursor<'a> {
    /// The root, and then each open object.
    scopes: Vec<Scope>,
    /// What is written of the open string, with its escapes. `None` between values and in a key.
    pub open_value: Option<&'a [u8]>,
}

#[derive(Default)]
struct Scope {
    /// Of the member that is being written. The root has an empty one.
    key: Option<String>,
    open_lists: usize,
    /// The strings among its members, and in their lists.
    strings: Vec<String>,
    /// How many of those come before the current member.
    earlier_strings: usize,
}

impl<'a> Cursor<'a> {
    pub fn at_end_of(mut reply: &'a [u8]) -> Self {
        let mut scopes = vec![Scope { key: Some(String::new()), ..Scope::default() }];
        while let Some((byte, scope)) = reply.first().zip(scopes.last_mut()) {
            let mut length = 1;
            match byte {
                b'{' => scopes.push(Scope::default()),
                b'}' => drop(scopes.pop()),
                b'[' => scope.open_lists += 1,
                b']' => scope.open_lists = scope.open_lists.saturating_sub(1),
                b',' if scope.open_lists == 0 => scope.key = None,
                b'"' => {
                    let mut strings = serde_json::Deserializer::from_slice(reply).into_iter::<String>();
                    let Some(Ok(string)) = strings.next() else {
                        let open_value = scope.key.is_some().then_some(&reply[1..]);
                        return Self { scopes, open_value };
                    };
                    length = strings.byte_offset();
                    scope.add(string);
                }
                _ => {}
            }
            reply = &reply[length..];
        }
        Self { scopes, open_value: None }
    }

    /// The keys that lead to the current value.
    pub fn keys(&self) -> Vec<&str> {
        self.scopes.iter().skip(1).filter_map(|scope| scope.key.as_deref()).collect()
    }

    /// The strings that the innermost open object has so far.
    pub fn strings_in_object(&self) -> &[String] {
        self.scopes.last().map_or(&[], |scope| &scope.strings)
    }

    /// Those of them that are in its current member, which is then a list.
    pub fn strings_in_member(&self) -> &[String] {
        self.scopes.last().map_or(&[], |scope| &scope.strings[scope.earlier_strings..])
    }
}

impl Scope {
    fn add(&mut self, string: String) {
        if self.key.is_some() {
            self.strings.push(string);
        } else {
            self.key = Some(string);
            self.earlier_strings = self.strings.len();
        }
    }
}
