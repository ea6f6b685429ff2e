//! The types that are timed. Those that garde can describe carry the same constraints for it.
#![allow(missing_docs)]

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use structured_core::StructuredOutput;

macro_rules! derived {
    ($($item:item)*) => {$(#[derive(Serialize, Deserialize, StructuredOutput)] $item)*};
}

macro_rules! with_garde {
    ($($item:item)*) => {derived! {$(
        #[cfg_attr(feature = "peers", derive(garde::Validate), garde(allow_unvalidated))]
        $item
    )*}};
}

with_garde! {
    pub struct Ticket {
        #[structured(length(min = 1, max = 100))]
        #[cfg_attr(feature = "peers", garde(length(chars, min = 1, max = 100)))]
        pub title: String,
        pub priority: Priority,
        #[structured(range(min = 1))]
        #[cfg_attr(feature = "peers", garde(range(min = 1)))]
        pub assignee_id: Option<i64>,
        #[structured(range(min = 0, max = 1))]
        #[cfg_attr(feature = "peers", garde(range(min = 0.0, max = 1.0)))]
        pub confidence: f64,
    }

    pub struct Invoice {
        #[structured(pattern = "^INV-[0-9]{6}$")]
        #[cfg_attr(feature = "peers", garde(pattern("^INV-[0-9]{6}$")))]
        pub id: String,
        #[structured(format = "date")]
        pub issued: String,
        #[structured(format = "date")]
        pub due: Option<String>,
        #[cfg_attr(feature = "peers", garde(dive))]
        pub customer: Customer,
        pub currency: Currency,
        pub payment: Payment,
        #[structured(length(min = 1, max = 5000))]
        #[cfg_attr(feature = "peers", garde(length(min = 1, max = 5000), dive))]
        pub items: Vec<Item>,
        pub notes: Option<String>,
    }

    pub struct Customer {
        #[structured(length(min = 1, max = 100))]
        #[cfg_attr(feature = "peers", garde(length(chars, min = 1, max = 100)))]
        pub name: String,
        pub vat_id: Option<String>,
        #[cfg_attr(feature = "peers", garde(dive))]
        pub address: Address,
    }

    pub struct Address {
        #[structured(length(min = 1, max = 100))]
        #[cfg_attr(feature = "peers", garde(length(chars, min = 1, max = 100)))]
        pub street: String,
        #[structured(length(min = 1, max = 100))]
        #[cfg_attr(feature = "peers", garde(length(chars, min = 1, max = 100)))]
        pub city: String,
        #[structured(length(equal = 2))]
        #[cfg_attr(feature = "peers", garde(length(chars, equal = 2)))]
        pub country: String,
    }

    pub struct Item {
        #[structured(pattern = "^[A-Z]{3}-[0-9]{4}$")]
        #[cfg_attr(feature = "peers", garde(pattern("^[A-Z]{3}-[0-9]{4}$")))]
        pub sku: String,
        #[structured(length(min = 1, max = 200))]
        #[cfg_attr(feature = "peers", garde(length(chars, min = 1, max = 200)))]
        pub description: String,
        #[structured(range(min = 1, max = 10_000))]
        #[cfg_attr(feature = "peers", garde(range(min = 1, max = 10_000)))]
        pub quantity: i64,
        #[structured(range(min = 0))]
        #[cfg_attr(feature = "peers", garde(range(min = 0.0)))]
        pub unit_price: f64,
        pub unit: Unit,
        #[structured(range(min = 0, max = 1))]
        #[cfg_attr(feature = "peers", garde(range(min = 0.0, max = 1.0)))]
        pub discount: Option<f64>,
    }

    pub struct Document {
        #[structured(length(min = 1, max = 100))]
        #[cfg_attr(feature = "peers", garde(length(chars, min = 1, max = 100)))]
        pub title: String,
        #[cfg_attr(feature = "peers", garde(dive))]
        pub sections: Vec<Section>,
    }

    pub struct Section {
        #[structured(length(min = 1, max = 100))]
        #[cfg_attr(feature = "peers", garde(length(chars, min = 1, max = 100)))]
        pub heading: String,
        #[structured(length(min = 1, max = 300))]
        #[cfg_attr(feature = "peers", garde(length(chars, min = 1, max = 300)))]
        pub body: String,
    }
}

derived! {
    #[serde(rename_all = "lowercase")]
    pub enum Priority { Low, Medium, High }

    #[serde(rename_all = "UPPERCASE")]
    pub enum Currency { Usd, Eur, Gbp }

    #[serde(rename_all = "lowercase")]
    pub enum Unit { Piece, Hour, Kg }

    #[serde(tag = "type", rename_all = "lowercase")]
    pub enum Payment {
        Card {
            #[structured(pattern = "^[0-9]{4}$")]
            last4: String,
        },
        Bank {
            #[structured(length(min = 15, max = 34))]
            iban: String,
        },
        Cash,
    }

    pub struct Stock {
        pub shelves: HashMap<String, HashMap<String, u32>>,
    }

    #[serde(untagged)]
    pub enum Cell {
        Number(i64),
        Text(String),
        Link { url: String, label: String },
        Money { cents: u32, currency: Currency },
    }

    pub struct Tree {
        #[structured(length(min = 1))]
        pub name: String,
        pub size: u32,
        pub children: Vec<Tree>,
    }

    pub struct Shipment {
        pub id: u32,
        #[serde(flatten)]
        pub address: Address,
        #[serde(flatten)]
        pub payment: Payment,
    }
}

macro_rules! wide {
    ($($text:ident)*; $($number:ident)*) => {derived! {
        pub struct Wide {
            $(pub $text: String,)*
            $(pub $number: u32,)*
        }
    }};
}

wide! {
    text0 text1 text2 text3 text4 text5 text6 text7 text8 text9
    text10 text11 text12 text13 text14 text15 text16 text17 text18 text19
    text20 text21 text22 text23 text24 text25 text26 text27 text28 text29
    text30 text31 text32 text33 text34 text35 text36 text37 text38 text39
    text40 text41 text42 text43 text44 text45 text46 text47 text48 text49
    text50 text51 text52 text53 text54 text55 text56 text57 text58 text59
    text60 text61 text62 text63 text64 text65 text66 text67 text68 text69
    text70 text71 text72 text73 text74 text75 text76 text77 text78 text79
    text80 text81 text82 text83 text84 text85 text86 text87 text88 text89
    text90 text91 text92 text93 text94 text95 text96 text97 text98 text99;
    count0 count1 count2 count3 count4 count5 count6 count7 count8 count9
    count10 count11 count12 count13 count14 count15 count16 count17 count18 count19
    count20 count21 count22 count23 count24 count25 count26 count27 count28 count29
    count30 count31 count32 count33 count34 count35 count36 count37 count38 count39
    count40 count41 count42 count43 count44 count45 count46 count47 count48 count49
    count50 count51 count52 count53 count54 count55 count56 count57 count58 count59
    count60 count61 count62 count63 count64 count65 count66 count67 count68 count69
    count70 count71 count72 count73 count74 count75 count76 count77 count78 count79
    count80 count81 count82 count83 count84 count85 count86 count87 count88 count89
    count90 count91 count92 count93 count94 count95 count96 count97 count98 count99
}
