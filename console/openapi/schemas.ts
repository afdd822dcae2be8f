// Generated from /openapi.json by scripts/console-types. Do not edit.

export interface components {
    schemas: {
        AddressesImported: {
            addresses: number;
            dry_run: boolean;
            imported: number;
            layout: components["schemas"]["Layout"];
            lost: number;
            moved: number;
            not_found: number;
            placed: number;
            rejected: components["schemas"]["Rejected"][];
            rejected_count: number;
            skipped: number;
            warnings: string[];
        };
        Alert: {
            area: Record<string, unknown>;
            attributes?: Record<string, unknown> | null;
            blocks?: components["schemas"]["AlertBlock"][] | null;
            brokers?: string[] | null;
            description?: string | null;
            drill?: boolean;
            except?: Record<string, unknown>[] | null;
            expires?: string | null;
            follow?: boolean | null;
            hazard: string;
            headline: string;
            id?: string | null;
            include_unjudged?: boolean | null;
            instruction?: string | null;
            language?: string | null;
            lifted?: Record<string, unknown>[] | null;
            name?: string | null;
            needs?: {
                [key: string]: number;
            } | null;
            reach?: string | null;
            scopes?: components["schemas"]["Scope"][] | null;
            severity?: components["schemas"]["Severity"] | null;
            short_text?: string | null;
            starts?: string | null;
            translations?: {
                [key: string]: components["schemas"]["Translation"];
            } | null;
        };
        AlertBlock: {
            area: Record<string, unknown>;
            description?: string | null;
            headline: string;
            instruction?: string | null;
            language?: string | null;
            name?: string | null;
            severity?: components["schemas"]["Severity"] | null;
            short_text?: string | null;
            translations?: {
                [key: string]: components["schemas"]["Translation"];
            } | null;
        };
        AlertBody: components["schemas"]["Alert"] | {
            area: Record<string, unknown>;
            fields?: {
                [key: string]: string;
            } | null;
            template: string;
        };
        Alerts: {
            alerts: components["schemas"]["Progress"][];
            next?: string | null;
        };
        AlertState: "held" | "sending" | "sent" | "cancelled" | "expired" | "superseded";
        AnswerDetails: {
            at?: string | null;
            destination?: string | null;
        };
        Approval: {
            version?: number | null;
        };
        Assignment: {
            accepted_at: string | null;
            agency?: string | null;
            answer_by: string;
            arrived_at: string | null;
            delivery: components["schemas"]["UnitDelivery"] | null;
            destination: string | null;
            destination_at: string | null;
            destination_due_at: string | null;
            diverted_from: string | null;
            diverted_to: string | null;
            ended_at: string | null;
            eta_s: number | null;
            eta_source: components["schemas"]["EtaSource"] | null;
            fitness: number | null;
            offer_delivery?: components["schemas"]["UnitDelivery"] | null;
            offered_at: string;
            out_of_touch?: boolean | null;
            rating: number | null;
            replaced_by?: string | null;
            service: string;
            state: components["schemas"]["AssignmentState"];
            taken_back?: boolean | null;
            told_at: string | null;
            transport_at: string | null;
            unit: string;
        };
        AssignmentState: "offered" | "accepted" | "arrived" | "transporting" | "cleared" | "declined" | "timed-out" | "released";
        Audience: {
            high: number;
            low: number;
            medium: number;
            unlocated: number;
            unreachable: number;
        };
        AuditEntry: {
            action: string;
            actor: string;
            at: string;
            detail?: unknown;
            subject: string;
        };
        AuditTrail: {
            entries: components["schemas"]["AuditEntry"][];
            next?: string | null;
        };
        Backlog: {
            age_s: number;
            recipients: number;
        };
        Basis: "home" | "current" | "either";
        BrokerHealth: {
            backlog: {
                [key: string]: components["schemas"]["Backlog"];
            };
            cause?: string | null;
            delivery: components["schemas"]["Mode"];
            failing: boolean;
            kind: string;
            max_rate_per_s?: number | null;
            name: string;
            up: boolean;
            warnings: string[];
        };
        Caller: {
            drills_only: boolean;
            expires_at?: string | null;
            name: string;
            role: components["schemas"]["Role"];
            scopes: string[];
            sees_unreached: boolean;
            subscriber?: string | null;
        };
        Cancellation: {
            area?: Record<string, unknown> | null;
            blocks?: string[] | null;
            headline?: string | null;
            instruction?: string | null;
            language?: string | null;
            reason: components["schemas"]["CancelReason"];
            replaced_by?: string | null;
            short_text?: string | null;
            translations?: {
                [key: string]: Record<string, unknown>;
            };
        };
        CancelPreview: components["schemas"]["Changes"] & {
            audience: components["schemas"]["Audience"];
            ends_all: boolean;
            repeat: boolean;
            texts: components["schemas"]["PreviewedText"][];
            warnings: string[];
        };
        CancelReason: "all-clear" | "error" | "replaced" | "ended";
        Candidate: {
            distance_m: number;
            eta_s: number;
            eta_source?: components["schemas"]["EtaSource"];
            fatigue: number;
            fitness: number;
            ranking: number;
            traffic: components["schemas"]["TrafficLevel"];
            unit: string;
            way: components["schemas"]["Way"];
        };
        CapPreview: {
            alerts: string[];
            drill: boolean;
            people: number;
            steps: components["schemas"]["CapStep"][];
            warnings: string[];
        };
        CapStep: {
            action: "raise";
            alert: string;
            preview: components["schemas"]["Preview"];
        } | {
            action: "update";
            alert: string;
            preview: components["schemas"]["Preview"];
        } | {
            action: "cancel";
            alert: string;
            preview: components["schemas"]["CancelPreview"];
        };
        Changes: {
            changed: number;
            new: number;
            no_longer_affected: number;
            unchanged: number;
        };
        Choice: {
            at: string;
            bids?: components["schemas"]["PeerBid"][];
            candidates: components["schemas"]["Candidate"][];
            chosen: string[];
            how: components["schemas"]["ChoiceKind"];
            passed_over: components["schemas"]["PassedOver"][];
            service: string;
            straight_line_because?: string | null;
            wanted: number;
        };
        ChoiceKind: "auto" | "again" | "proposed" | "confirmed" | "by-hand" | "diverted" | "preview" | "borrowed";
        Choices: {
            choices: components["schemas"]["Choice"][];
            next?: string | null;
        };
        ColumnHeader: {
            header: string;
            position: number;
        };
        ColumnUse: {
            field: string;
            header: string;
            position?: number | null;
        };
        Condition: unknown[];
        ConfigurationStatus: {
            loaded_at: string;
            refused?: string | null;
            restart_needed: string[];
        };
        Confirmation: {
            units?: string[] | null;
        };
        Consent: string;
        ConsoleSettings: {
            large_audience: number;
            streets: boolean;
            tiles: string | null;
            tiles_credit: string | null;
        };
        ContactChange: string | string[] | null;
        Demand: {
            peers: number;
            rules: number;
            subscriptions: number;
            topic: components["schemas"]["Topic"];
            wanted: boolean;
        };
        Density: {
            cells: number[][];
            extent?: number[] | null;
            level: number;
            placed: number;
        };
        Destination: components["schemas"]["Facility"] & {
            distance_m: number;
            eta_s: number;
            eta_source: components["schemas"]["EtaSource"];
        };
        Destinations: {
            destinations: components["schemas"]["Destination"][];
            passed_over: components["schemas"]["PassedOverFacility"][];
            straight_line_because?: string | null;
        };
        Distance: string;
        Diversion: {
            eta_s: number;
            eta_source: components["schemas"]["EtaSource"];
            from: string | null;
            in_place_of: string | null;
            service: string;
            sooner_s: number | null;
            unit: string;
        };
        Duty: {
            on_duty: boolean;
        };
        EtaSource: "straight-line" | "road";
        Event: {
            attributes?: Record<string, unknown>;
            id: string;
            importance?: components["schemas"]["Importance"];
            inherited_scopes?: components["schemas"]["Scope"][][];
            place?: components["schemas"]["Point"] | null;
            quality?: Record<string, unknown>;
            scopes?: components["schemas"]["Scope"][];
            sequence?: number | null;
            source: string;
            time: string;
            topic: components["schemas"]["Topic"];
        };
        EventPage: {
            events: components["schemas"]["Event"][];
            next?: string | null;
        };
        EventReport: {
            attributes?: Record<string, unknown>;
            id?: string | null;
            importance?: components["schemas"]["Importance"];
            place?: components["schemas"]["Point"] | null;
            quality?: Record<string, unknown>;
            scopes?: components["schemas"]["Scope"][] | null;
            sequence?: number | null;
            source?: string | null;
            time?: string | null;
            topic: components["schemas"]["Topic"];
        };
        EventsStored: {
            accepted: number;
            rejected: components["schemas"]["RejectedEvent"][];
            repeats: number;
        };
        EventSubscription: {
            link?: components["schemas"]["LinkFigures"] | null;
            quality?: components["schemas"]["Quality"] | null;
            threshold?: components["schemas"]["Span"] | null;
            topic: components["schemas"]["Topic"];
            where?: components["schemas"]["Condition"][];
        };
        EventSubscriptions: {
            online?: boolean | null;
            since?: string | null;
            subscriptions: components["schemas"]["EventSubscriptionState"][];
        };
        EventSubscriptionState: components["schemas"]["EventSubscription"] & {
            cause?: string | null;
            dropped: number;
            forecast?: Record<string, unknown> | null;
            model?: Record<string, unknown> | null;
            sent: number;
        };
        Facilities: {
            facilities: components["schemas"]["Facility"][];
            next?: string | null;
        };
        FacilitiesImported: {
            created: number;
            dry_run: boolean;
            imported: number;
            layout: components["schemas"]["Layout"];
            rejected: components["schemas"]["Rejected"][];
            rejected_count: number;
            updated: number;
            warnings: string[];
        };
        Facility: {
            accepting: boolean;
            at: components["schemas"]["Point"];
            capabilities: string[];
            id: string;
            name: string | null;
        };
        FacilityChange: {
            accepting?: boolean | null;
            at?: components["schemas"]["Point"] | null;
            capabilities?: string[] | null;
            id?: string | null;
            name?: string | null;
        };
        FacilitySet: components["schemas"]["Facility"] & {
            warnings: string[];
        };
        FeedHealth: {
            cause?: string | null;
            last_success?: string | null;
            name: string;
            up: boolean;
        };
        Filter: {
            topic?: components["schemas"]["Topic"] | null;
            where?: components["schemas"]["Condition"][];
        };
        Hazard: {
            basis: components["schemas"]["Basis"];
            follow?: boolean;
            high: components["schemas"]["Distance"];
            lifetime: components["schemas"]["Span"];
            mandatory?: boolean;
            medium: components["schemas"]["Distance"];
            name: string;
            nearer_if_unsure?: boolean;
            position_max_age: components["schemas"]["Span"];
            quality?: components["schemas"]["Quality"];
            reach?: components["schemas"]["Reach"] | null;
            tell_unlocated: boolean;
            topic?: components["schemas"]["Topic"];
        };
        Importance: "low" | "normal" | "high";
        ImportedAreas: {
            features: Record<string, unknown>[];
            next?: string | null;
            type: string;
        };
        Inbox: {
            notifications: Record<string, unknown>[];
        };
        Incident: components["schemas"]["IncidentDetails"] & {
            alert?: string | null;
            assignments: components["schemas"]["Assignment"][];
            closed_at?: string | null;
            diversions: components["schemas"]["Diversion"][];
            drill: boolean;
            for_agency?: string | null;
            id: string;
            opened_at: string;
            proposals: components["schemas"]["Proposal"][];
            shortfall: {
                [key: string]: number;
            };
            state: components["schemas"]["IncidentState"];
            version: number;
            warnings?: string[];
        };
        IncidentCapabilities: string[] | {
            [key: string]: string[];
        };
        IncidentChange: {
            address: string | null;
            at: components["schemas"]["Point"] | null;
            capabilities: components["schemas"]["IncidentCapabilities"] | null;
            id: string | null;
            nature: string | null;
            needs: {
                [key: string]: number;
            } | null;
            notes: string | null;
            priority: number | null;
            received_at: string | null;
        };
        IncidentDetails: {
            address?: string | null;
            at: components["schemas"]["Point"];
            capabilities: components["schemas"]["IncidentCapabilities"];
            nature?: string | null;
            needs: {
                [key: string]: number;
            };
            notes?: string | null;
            priority: number;
            received_at?: string | null;
        };
        Incidents: {
            incidents: components["schemas"]["Incident"][];
            next?: string | null;
        };
        IncidentState: "open" | "closed";
        InletHealth: {
            address: string;
            cause?: string | null;
            kind: components["schemas"]["InletKind"];
            name: string;
            set_aside: number;
            up: boolean;
            warnings: string[];
        };
        InletKind: "alerts" | "positions" | "answers" | "events" | "presence" | "receipts" | "neighbours";
        Inlets: {
            inlets: components["schemas"]["InletHealth"][];
        };
        LastPosition: {
            accuracy_m?: number | null;
            at: string;
            lat: number;
            lon: number;
        };
        Layout: {
            columns: components["schemas"]["ColumnUse"][];
            format: string;
            header_line?: number | null;
            ignored: string[];
        };
        LendingTerms: {
            keep: number;
            up_to_priority: number;
        };
        LinkFigures: {
            arrivals_per_s?: number | null;
            mean_off?: components["schemas"]["Span"] | null;
            mean_on?: components["schemas"]["Span"] | null;
            service_per_s?: number | null;
        };
        ListedSubscriber: {
            block: string | null;
            cause: components["schemas"]["UnreachedCause"];
            contact: {
                [key: string]: string;
            };
            details: {
                [key: string]: string;
            };
            home: components["schemas"]["Point"] | null;
            id: string;
            language: string | null;
            placed: components["schemas"]["Placed"] | null;
            postal_code: string | null;
            tier: components["schemas"]["Tier"] | null;
            why: string;
        };
        ListedSubscribers: {
            next?: string | null;
            subscribers: components["schemas"]["ListedSubscriber"][];
            total: number;
            version: number;
        };
        MatchPage: {
            matches: components["schemas"]["RuleMatch"][];
            next?: string | null;
        };
        MessageOnBroker: {
            at?: string | null;
            broker: string;
            outcome: string;
            recipients: string[];
        };
        Mode: "each" | "batch";
        NewIncident: {
            address?: string | null;
            at: components["schemas"]["Point"];
            capabilities?: components["schemas"]["IncidentCapabilities"] | null;
            drill?: boolean;
            id?: string | null;
            nature?: string | null;
            needs: {
                [key: string]: number;
            };
            notes?: string | null;
            priority?: number | null;
            received_at?: string | null;
        };
        NewToken: {
            drills_only?: boolean;
            expires?: string | null;
            name?: string | null;
            role: components["schemas"]["Role"];
            scopes?: components["schemas"]["Scope"][] | null;
            sees_unreached?: boolean;
            subscriber?: string | null;
        };
        Notification: {
            affected: boolean;
            at?: string | null;
            block?: string | null;
            broker: string;
            distance_m?: number | null;
            kind: components["schemas"]["VersionKind"];
            language?: string | null;
            message_id?: string | null;
            outcome: string;
            placed?: components["schemas"]["Placed"] | null;
            receipts: string[];
            released: boolean;
            tier: components["schemas"]["Tier"];
            version: number;
        };
        Outline: number[][];
        PassedOver: {
            distance_m?: number | null;
            reason: components["schemas"]["PassedOverReason"];
            unit: string;
        };
        PassedOverFacility: {
            distance_m: number;
            id: string;
            reason: string;
        };
        PassedOverReason: "other-service" | "already-tried" | "off-duty" | "busy" | "lacks-capability" | "stale-position" | "poor-position" | "unlocated" | "too-far" | "unreachable" | "no-road";
        Peer: components["schemas"]["PeerHealth"] & {
            address: string;
            advert: components["schemas"]["PeerAdvert"] | null;
            alerts: components["schemas"]["PeerAlerts"] | null;
            borrow: string[];
            borrowed: components["schemas"]["UnitOnLoan"][];
            broker: string;
            heard_at: string | null;
            lend: {
                [key: string]: components["schemas"]["LendingTerms"];
            };
            lent: components["schemas"]["UnitOnLoan"][];
            shared: components["schemas"]["PeerSharing"];
            state: components["schemas"]["PeerState"];
            waiting: number;
            why?: string[];
        };
        PeerAdvert: {
            alerts: components["schemas"]["PeerAlerts"] | null;
            borrows: string[];
            has_topics: components["schemas"]["Topic"][];
            lends: {
                [key: string]: components["schemas"]["LendingTerms"];
            };
            outline: components["schemas"]["Outline"] | null;
            wants: components["schemas"]["WantedEvents"][];
        };
        PeerAlerts: "drill" | "hold" | "live";
        PeerBid: {
            agency: string;
            eta_s: number;
            fitness: number;
            taken: boolean;
        };
        PeerHealth: {
            cause: string | null;
            name: string;
            trouble: string[];
            up: boolean;
        };
        Peers: {
            agency: string | null;
            peers: components["schemas"]["Peer"][];
        };
        PeerSharing: {
            alerts_offered: string[];
            alerts_taken: string[];
            events_sent: number;
        };
        PeerState: "up" | "down" | "never-heard";
        People: {
            audience: number;
            handed_over: number;
            help: number;
            reached: number;
            safe: number;
            unreached: number;
        };
        PeopleProgress: {
            awaiting: number;
            people: components["schemas"]["People"];
            people_by_block: {
                [key: string]: components["schemas"]["People"];
            };
            people_by_tier: {
                [key: string]: components["schemas"]["People"];
            };
            trouble: string[];
        };
        Placed: "home" | "postal-code" | "fresh-position" | "last-position" | "seen-inside" | "unlocated" | "watched";
        PlacedCounts: {
            address: number;
            centre: number;
            home: number;
            no_place: number;
            outline: number;
            position: number;
            unknown_code: number;
            zone: number;
        };
        Placement: "home" | "address" | "zone" | "outline" | "centre" | "position" | "unknown_code" | "no_place";
        PlacesImported: {
            areas: number;
            codes: string[];
            communities: number;
            dry_run: boolean;
            imported: number;
            layout: components["schemas"]["Layout"];
            postal_codes: number;
            rejected: components["schemas"]["Rejected"][];
            rejected_count: number;
            skipped: number;
            warnings: string[];
        };
        Point: {
            lat: number;
            lon: number;
        };
        PositionReport: {
            accuracy_m?: number | null;
            at?: string | null;
            id: string;
            lat: number;
            lon: number;
        };
        PositionsAnswer: {
            accepted: number;
            rejected: components["schemas"]["RejectedPosition"][];
            safe_regions?: components["schemas"]["SafeRegion"][] | null;
        };
        PositionsStored: {
            accepted: number;
            rejected: components["schemas"]["RejectedPosition"][];
        };
        PositionSubscription: {
            dimension?: string | null;
            purpose: components["schemas"]["Purpose"];
            quality?: components["schemas"]["Quality"];
            scope?: components["schemas"]["Scope"] | null;
        };
        PresenceReport: {
            at?: string | null;
            id?: string | null;
            state: components["schemas"]["PresenceState"];
        };
        PresenceState: "online" | "offline" | "heartbeat";
        Preview: components["schemas"]["Changes"] & {
            audience: components["schemas"]["Audience"];
            blocks: {
                [key: string]: number;
            };
            brokers: {
                [key: string]: {
                    [key: string]: components["schemas"]["TierPreview"];
                };
            };
            content?: components["schemas"]["Alert"] | null;
            drill: boolean;
            excepted: number;
            hazard: components["schemas"]["Hazard"];
            headline?: string | null;
            held: boolean;
            placed: {
                [key: string]: number;
            };
            reach: string;
            recipients?: components["schemas"]["PreviewedRecipient"][] | null;
            repeat: boolean;
            shape_blocks?: number[] | null;
            shapes?: Record<string, unknown>[] | null;
            texts?: components["schemas"]["PreviewedText"][] | null;
            unjudged: number;
            unjudged_because: components["schemas"]["UnjudgedBecause"];
            unjudged_subscribers?: string[] | null;
            warnings: string[];
            without_translation: {
                [key: string]: number;
            };
        };
        PreviewedRecipient: {
            block?: string | null;
            distance_m?: number | null;
            id: string;
            tier: components["schemas"]["Tier"];
        };
        PreviewedText: {
            block?: string | null;
            description?: string | null;
            headline: string;
            instruction?: string | null;
            language: string;
            people: number;
            reason?: components["schemas"]["CancelReason"] | null;
            severity?: components["schemas"]["Severity"] | null;
            short_text?: string | null;
            warns: boolean;
        };
        Privacy: {
            dispatch?: components["schemas"]["Consent"] | null;
            "team-map"?: components["schemas"]["Consent"] | null;
            warning?: components["schemas"]["Consent"] | null;
        };
        Problem: {
            detail: string;
            field?: string | null;
            status: number;
            title: string;
            type: string;
        };
        Progress: components["schemas"]["PeopleProgress"] & {
            accepted_at: string;
            approver?: string | null;
            audience: components["schemas"]["Audience"];
            author: string;
            blocks: {
                [key: string]: number;
            };
            brokers: {
                [key: string]: {
                    [key: string]: components["schemas"]["TierProgress"];
                };
            };
            changes: components["schemas"]["Changes"];
            drill: boolean;
            expires: string;
            hazard: string;
            headline: string;
            id: string;
            in_force: number | null;
            kind: components["schemas"]["VersionKind"];
            rejected_by?: string | null;
            state: components["schemas"]["AlertState"];
            unjudged: number;
            version: number;
            warnings: string[];
            without_translation: {
                [key: string]: number;
            };
        };
        Proposal: {
            eta_s: number;
            eta_source: components["schemas"]["EtaSource"];
            fitness: number;
            service: string;
            unit: string;
        };
        PublicKey: {
            alg: string;
            crv: string;
            kid: string;
            kty: string;
            use: string;
            x: string;
        };
        PublicKeys: {
            keys: components["schemas"]["PublicKey"][];
        };
        Purpose: "warning" | "dispatch" | "team-map";
        Quality: {
            accuracy?: components["schemas"]["Distance"] | null;
            max_age?: components["schemas"]["Span"] | null;
            where?: components["schemas"]["Condition"][];
        };
        Raised: (components["schemas"]["Progress"] & {
            alerts?: string[] | null;
        }) | {
            id: string;
            state: string;
            warnings: string[];
        };
        Rankings: {
            choices: components["schemas"]["Choice"][];
        };
        Reach: string;
        ReadArea: {
            geometry: Record<string, unknown>;
            label?: string | null;
            properties: {
                [key: string]: string;
            };
            type: string;
        };
        ReadAreas: {
            features: components["schemas"]["ReadArea"][];
            format: string;
            type: string;
            warnings: string[];
        };
        Receipt: {
            at?: string | null;
            broker?: string | null;
            contact?: {
                [key: string]: string;
            } | null;
            recipient?: string | null;
            status: components["schemas"]["ReceiptStatus"];
            subject?: string | null;
            version?: number | null;
        };
        ReceiptsStored: {
            accepted: number;
            rejected: components["schemas"]["RejectedReceipt"][];
        };
        ReceiptStatus: "delivered" | "failed" | "read" | "safe" | "help" | "stop";
        Rejected: {
            id?: string | null;
            line: number;
            reason: string;
        };
        RejectedEvent: {
            index: number;
            reason: string;
        };
        RejectedPosition: {
            index: number;
            reason: string;
        };
        RejectedReceipt: {
            index: number;
            reason: string;
        };
        Reloaded: {
            changed: string[];
            restart_needed: string[];
            warnings: string[];
        };
        Report: {
            id: string;
            recipients: components["schemas"]["ReportLine"][];
            versions: components["schemas"]["Progress"][];
        };
        ReportLine: {
            at?: string | null;
            broker: string;
            message_id?: string | null;
            outcome: string;
            subscriber?: string | null;
            tier: components["schemas"]["Tier"];
            version: number;
        };
        Resent: components["schemas"]["Progress"] & {
            resent: number;
        };
        ResponseFigures: {
            by: string;
            count: number;
            group: string;
            median_s: number;
            p90_s: number;
            stage: string;
        };
        ResponseReport: {
            figures: components["schemas"]["ResponseFigures"][];
            from: string;
            incidents: number;
            to: string;
            warnings: string[];
            without_arrival: number;
        };
        Role: "admin" | "sender" | "viewer" | "reporter" | "subscriber";
        RosterAction: "create" | "update" | "remove";
        RosterChange: {
            action: components["schemas"]["RosterAction"];
            fields: string[];
            id: string;
        };
        RosterImported: {
            changes: components["schemas"]["RosterChange"][];
            created: number;
            dry_run: boolean;
            duplicates: number;
            erased: number;
            imported: number;
            layout: components["schemas"]["Layout"];
            placed: components["schemas"]["PlacedCounts"];
            rejected: components["schemas"]["Rejected"][];
            rejected_count: number;
            removed: number;
            sync_withheld: boolean;
            unchanged: number;
            unplaced: components["schemas"]["UnplacedRow"][];
            updated: number;
            warnings: string[];
        };
        RouterHealth: {
            cause: string | null;
            up: boolean;
        };
        RuleMatch: {
            cause?: string | null;
            evidence: components["schemas"]["Event"][];
            id: string;
            keys: Record<string, unknown>;
            rule: string;
            state: string;
            time: string;
            value?: number | null;
        };
        Rules: {
            lateness: components["schemas"]["Span"];
            rules: components["schemas"]["RuleState"][];
        };
        RuleState: components["schemas"]["RuleTally"] & {
            action: string;
            cooldown: components["schemas"]["Span"];
            keys: number;
            name: string;
            watermark?: string | null;
            when: string;
        };
        RuleTally: {
            keyless: number;
            late: number;
            matches: number;
            overflowed: number;
            taken: number;
            valueless: number;
        };
        SafeRegion: {
            for_s: number;
            index: number;
            radius_m: number;
        };
        Scope: string;
        ScopeChange: {
            within?: components["schemas"]["ScopeEdge"][];
        };
        ScopeEdge: {
            down?: components["schemas"]["Filter"][];
            positions?: boolean;
            scope: components["schemas"]["Scope"];
            up?: components["schemas"]["Filter"][];
        };
        ScopeList: {
            next?: string | null;
            scopes: components["schemas"]["ScopeRecord"][];
        };
        ScopeMembers: {
            members: string[];
            next?: string | null;
        };
        ScopeRecord: {
            members: number;
            scope: string;
            within: components["schemas"]["ScopeEdge"][];
        };
        SentMessage: {
            brokers: components["schemas"]["MessageOnBroker"][];
            id: string;
            language?: string | null;
            subject: string;
            tier?: components["schemas"]["Tier"] | null;
            traceparent?: string | null;
            type: string;
            version: number;
        };
        ServiceDivert: "never" | "suggest" | "auto";
        ServiceList: {
            services: components["schemas"]["ServiceSummary"][];
        };
        ServiceMode: "auto" | "propose";
        ServiceSummary: {
            divert: components["schemas"]["ServiceDivert"];
            max_eta_s: number;
            mode: components["schemas"]["ServiceMode"];
            name: string;
            timeout_s: number;
        };
        SetAside: {
            address: string;
            at: string;
            body?: string | null;
            inlet: string;
            reason: string;
            times: number;
        };
        SetAsideList: {
            messages: components["schemas"]["SetAside"][];
            next?: string | null;
        };
        Severity: "unknown" | "minor" | "moderate" | "severe" | "extreme";
        SharedPosition: {
            accuracy_m?: number | null;
            at: string;
            id: string;
            lat: number;
            lon: number;
        };
        SharedPositions: {
            next?: string | null;
            positions: components["schemas"]["SharedPosition"][];
        };
        Shift: {
            off: string[];
            on: string[];
            others_off: boolean;
        };
        ShiftChanged: {
            units: components["schemas"]["UnitStatus"][];
        };
        Span: string;
        StandingTest: {
            answered_at: string | null;
            broker: string;
            cause?: string | null;
            ok: boolean | null;
            recipient: string;
            sent_at: string;
        };
        Status: {
            approve_above: number | null;
            brokers: components["schemas"]["BrokerHealth"][];
            configuration: components["schemas"]["ConfigurationStatus"];
            feeds: components["schemas"]["FeedHealth"][];
            hazards: components["schemas"]["Hazard"][];
            peers: components["schemas"]["PeerHealth"][];
            roads: components["schemas"]["RouterHealth"] | null;
            source: string;
            standing_tests: components["schemas"]["StandingTest"][];
            subscribers: number;
            tasks: components["schemas"]["TaskHealth"][];
            version: string;
        };
        Subscriber: {
            address_point?: components["schemas"]["Point"] | null;
            broker?: string | null;
            contact?: {
                [key: string]: string;
            } | null;
            details?: {
                [key: string]: string;
            } | null;
            home?: components["schemas"]["Point"] | null;
            id: string;
            language?: string | null;
            opted_out?: string[] | null;
            position?: components["schemas"]["LastPosition"] | null;
            postal_code?: string | null;
            privacy?: components["schemas"]["Privacy"] | null;
            scopes?: string[] | null;
            unit?: components["schemas"]["SubscriberUnit"] | null;
        };
        SubscriberChange: {
            broker?: string | null;
            contact?: {
                [key: string]: components["schemas"]["ContactChange"];
            } | null;
            details?: {
                [key: string]: string | null;
            } | null;
            home?: components["schemas"]["Point"] | null;
            id?: string | null;
            language?: string | null;
            opted_out?: string[] | null;
            position?: Record<string, unknown> | null;
            postal_code?: string | null;
            privacy?: components["schemas"]["Privacy"] | null;
            scopes?: components["schemas"]["Scope"][] | null;
            unit?: components["schemas"]["UnitChange"] | null;
        };
        Subscribers: {
            next?: string | null;
            subscribers: components["schemas"]["Subscriber"][];
        };
        SubscriberUnit: {
            capabilities: string[];
            on_duty: boolean;
            service: string;
        };
        Subscription: {
            lowest_tier?: components["schemas"]["Tier"] | null;
            places?: components["schemas"]["WatchedPlace"][];
            topic?: components["schemas"]["Topic"] | null;
            where?: components["schemas"]["Condition"][];
        };
        Survey: {
            fields: string[];
            format: string;
            header_line?: number | null;
            headers: components["schemas"]["ColumnHeader"][];
            width: number;
        };
        TaskHealth: {
            cause?: string | null;
            last_restart?: string | null;
            name: string;
            restarts: number;
            up: boolean;
        };
        Template: {
            approved_at: string | null;
            approved_by: string | null;
            author: string;
            name: string;
            saved_at: string;
            version: number;
            wording: components["schemas"]["TemplateWording"];
        } & {
            blanks: string[];
            warnings?: string[];
        };
        TemplateApproval: {
            version?: number | null;
        };
        Templates: {
            next?: string | null;
            templates: components["schemas"]["Template"][];
        };
        TemplateWording: {
            attributes?: Record<string, unknown>;
            block?: string | null;
            choices?: {
                [key: string]: string[];
            };
            description?: string | null;
            hazard: string;
            headline: string;
            instruction?: string | null;
            language?: string | null;
            reach?: string | null;
            severity?: components["schemas"]["Severity"] | null;
            short_text?: string | null;
            translations?: {
                [key: string]: components["schemas"]["Translation"];
            };
        };
        Tier: "high" | "medium" | "low";
        TierPreview: {
            eta_s?: number | null;
            recipients: number;
        };
        TierProgress: {
            cause?: string | null;
            confirmed: number;
            eta_s?: number | null;
            first_ms?: number | null;
            last_ms?: number | null;
            missed: number;
            pending: number;
            refused: number;
            removed: number;
            skipped: number;
            unrouted: number;
        };
        Token: components["schemas"]["Caller"] & {
            created_at: string;
            revoked_at?: string | null;
            token?: string | null;
        };
        Tokens: {
            next?: string | null;
            tokens: components["schemas"]["Token"][];
        };
        Topic: string;
        TopicEntry: {
            hazard?: string | null;
            mandatory: boolean;
            topic: components["schemas"]["Topic"];
        };
        Topics: {
            topics: components["schemas"]["TopicEntry"][];
        };
        TrafficLevel: "low" | "moderate" | "intense";
        TrafficZone: {
            area: Record<string, unknown>;
            id?: string | null;
            level: components["schemas"]["TrafficLevel"];
            until: string;
        };
        TrafficZones: {
            next?: string | null;
            zones: components["schemas"]["TrafficZone"][];
        };
        Translation: {
            description?: string | null;
            headline?: string | null;
            instruction?: string | null;
            short_text?: string | null;
        };
        UnitChange: {
            capabilities?: string[] | null;
            on_duty?: boolean | null;
            service?: string | null;
        };
        UnitDelivery: "pending" | "confirmed" | "unrouted" | "refused" | "withdrawn" | "missed";
        UnitOnLoan: {
            at: components["schemas"]["Point"] | null;
            incident: string;
            service: string;
            state: string;
            unit: string;
        };
        UnitRating: {
            rating: number;
        };
        Units: {
            next?: string | null;
            units: components["schemas"]["UnitStatus"][];
        };
        UnitStatus: {
            at?: components["schemas"]["Point"] | null;
            capabilities: string[];
            fatigue: number;
            id: string;
            incident?: string | null;
            off_duty_on_clearing: boolean;
            on_duty: boolean;
            ranking: number;
            seen_at?: string | null;
            service: string;
            state: string;
        };
        UnjudgedBecause: {
            centre: number;
            no_place: number;
            unknown_code: number;
        };
        Unplaced: {
            next?: string | null;
            subscribers: components["schemas"]["UnplacedSubscriber"][];
        };
        UnplacedRow: {
            id: string;
            line: number;
            why: components["schemas"]["Placement"];
        };
        UnplacedSubscriber: components["schemas"]["Subscriber"] & {
            why: components["schemas"]["Placement"];
        };
        UnreachedCause: "pending" | "awaiting-receipt" | "broker-down" | "no-receipt" | "failed" | "unrouted" | "refused" | "missed" | "no-contact" | "opted-out" | "other-broker" | "not-sent" | "place-unknown" | "place-too-vague" | "help";
        VersionKind: "alert" | "update" | "cancel";
        WantedEvents: {
            topic: components["schemas"]["Topic"];
            where?: components["schemas"]["Condition"][];
        };
        WatchedPlace: {
            at: components["schemas"]["Point"];
            name: string;
        };
        Way: {
            intense_m: number;
            low_m: number;
            moderate_m: number;
        };
        Why: {
            alert: string;
            distance_m?: number | null;
            notifications: components["schemas"]["Notification"][];
            reached: boolean;
            reason: string;
            subscriber: string;
            tier?: components["schemas"]["Tier"] | null;
            told: boolean;
        };
    };
    responses: never;
    parameters: never;
    requestBodies: never;
    headers: never;
    pathItems: never;
}
